//! The ABI's sets of numbers. Each reads a number that it does not know as its header says.

/// After the variants comes what an unknown number is: one of them, or `Other(number)`.
macro_rules! numbered {
    (
        $(#[$about:meta])*
        $name:ident { $($(#[$doc:meta])* $variant:ident = $number:expr,)* }
        $(else $fallback:ident)? $(keeping $other:ident)?
    ) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* $variant,)*
            $(
                /// A number that this crate has no name for.
                $other(i32),
            )?
        }

        impl From<i32> for $name {
            fn from(number: i32) -> Self {
                match number {
                    $(_ if number == $number => Self::$variant,)*
                    _ => $(Self::$fallback)? $(Self::$other(number))?,
                }
            }
        }

        impl From<$name> for i32 {
            fn from(value: $name) -> i32 {
                match value {
                    $($name::$variant => $number,)*
                    $($name::$other(number) => number,)?
                }
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::from(0)
            }
        }

        impl crate::abi::Field<i32> for $name {
            unsafe fn read(raw: i32) -> Self {
                raw.into()
            }
            fn lend(&self) -> i32 {
                (*self).into()
            }
        }
    };
}

use ackline_sys::*;

numbered! {
    /// Why a call failed, with gRPC's numbers and meanings.
    Code {
        Cancelled = ACKLINE_CANCELLED,
        Unknown = ACKLINE_UNKNOWN,
        InvalidArgument = ACKLINE_INVALID_ARGUMENT,
        DeadlineExceeded = ACKLINE_DEADLINE_EXCEEDED,
        NotFound = ACKLINE_NOT_FOUND,
        AlreadyExists = ACKLINE_ALREADY_EXISTS,
        PermissionDenied = ACKLINE_PERMISSION_DENIED,
        ResourceExhausted = ACKLINE_RESOURCE_EXHAUSTED,
        FailedPrecondition = ACKLINE_FAILED_PRECONDITION,
        Aborted = ACKLINE_ABORTED,
        OutOfRange = ACKLINE_OUT_OF_RANGE,
        Unimplemented = ACKLINE_UNIMPLEMENTED,
        Internal = ACKLINE_INTERNAL,
        Unavailable = ACKLINE_UNAVAILABLE,
        DataLoss = ACKLINE_DATA_LOSS,
        Unauthenticated = ACKLINE_UNAUTHENTICATED,
    } else Unknown
}

numbered! {
    LogLevel {
        Debug = ACKLINE_LOG_DEBUG,
        Info = ACKLINE_LOG_INFO,
        Warn = ACKLINE_LOG_WARN,
        Error = ACKLINE_LOG_ERROR,
    } else Error
}

numbered! {
    MetricKind {
        Counter = ACKLINE_METRIC_COUNTER,
        Gauge = ACKLINE_METRIC_GAUGE,
        /// A histogram of milliseconds.
        Latency = ACKLINE_METRIC_LATENCY,
    } keeping Other
}

numbered! {
    ExecutionKind {
        /// It still counts for its quantities and its order's state.
        Unspecified = 0,
        New = ACKLINE_EXECUTION_NEW,
        PartialFill = ACKLINE_EXECUTION_PARTIAL_FILL,
        Fill = ACKLINE_EXECUTION_FILL,
        Canceled = ACKLINE_EXECUTION_CANCELED,
        Replace = ACKLINE_EXECUTION_REPLACE,
        Rejected = ACKLINE_EXECUTION_REJECTED,
        Expired = ACKLINE_EXECUTION_EXPIRED,
        DoneForDay = ACKLINE_EXECUTION_DONE_FOR_DAY,
    } else Unspecified
}

numbered! {
    OrderState {
        Unspecified = 0,
        Pending = ACKLINE_STATE_PENDING,
        Accepted = ACKLINE_STATE_ACCEPTED,
        PartiallyFilled = ACKLINE_STATE_PARTIALLY_FILLED,
        Filled = ACKLINE_STATE_FILLED,
        Canceled = ACKLINE_STATE_CANCELED,
        /// In an execution: still open, on new terms. In an `Order`: displaced by a replace.
        Replaced = ACKLINE_STATE_REPLACED,
        Rejected = ACKLINE_STATE_REJECTED,
        Expired = ACKLINE_STATE_EXPIRED,
        DoneForDay = ACKLINE_STATE_DONE_FOR_DAY,
    } else Unspecified
}

numbered! {
    Side {
        Unspecified = 0,
        Buy = ACKLINE_SIDE_BUY,
        Sell = ACKLINE_SIDE_SELL,
    } else Unspecified
}

numbered! {
    TimeInForce {
        Unspecified = 0,
        Gtc = ACKLINE_TIF_GTC,
        Ioc = ACKLINE_TIF_IOC,
        Day = ACKLINE_TIF_DAY,
        Gtt = ACKLINE_TIF_GTT,
        Fok = ACKLINE_TIF_FOK,
    } else Unspecified
}

numbered! {
    /// Why an order, a replace or a cancel was refused.
    RejectReason {
        Unspecified = 0,
        ExchangeOption = ACKLINE_REJECT_EXCHANGE_OPTION,
        UnknownSymbol = ACKLINE_REJECT_UNKNOWN_SYMBOL,
        ExchangeClosed = ACKLINE_REJECT_EXCHANGE_CLOSED,
        IncorrectQuantity = ACKLINE_REJECT_INCORRECT_QUANTITY,
        InvalidPriceIncrement = ACKLINE_REJECT_INVALID_PRICE_INCREMENT,
        IncorrectOrderType = ACKLINE_REJECT_INCORRECT_ORDER_TYPE,
        PriceOutOfBounds = ACKLINE_REJECT_PRICE_OUT_OF_BOUNDS,
        NoLiquidity = ACKLINE_REJECT_NO_LIQUIDITY,
        UnknownOrder = ACKLINE_REJECT_UNKNOWN_ORDER,
        TooLate = ACKLINE_REJECT_TOO_LATE,
        InsufficientMargin = ACKLINE_REJECT_INSUFFICIENT_MARGIN,
        MaxOpenOrders = ACKLINE_REJECT_MAX_OPEN_ORDERS,
        DuplicateCid = ACKLINE_REJECT_DUPLICATE_CID,
        OriginalTerminated = ACKLINE_REJECT_ORIGINAL_TERMINATED,
        Halted = ACKLINE_REJECT_HALTED,
        Policy = ACKLINE_REJECT_POLICY,
    } else Unspecified
}

numbered! {
    SelfTradePrevention {
        ExchangeDefault = 0,
        CancelIncoming = ACKLINE_STP_CANCEL_INCOMING,
        CancelResting = ACKLINE_STP_CANCEL_RESTING,
        CancelBoth = ACKLINE_STP_CANCEL_BOTH,
    } keeping Other
}

numbered! {
    /// What becomes of a post-only order that would trade.
    Reprice {
        ExchangeDefault = 0,
        Reject = ACKLINE_REPRICE_REJECT,
        BackOff = ACKLINE_REPRICE_BACK_OFF,
        JoinBest = ACKLINE_REPRICE_JOIN_BEST,
    } keeping Other
}

numbered! {
    RequestKind {
        Place = ACKLINE_REQUEST_PLACE,
        Replace = ACKLINE_REQUEST_REPLACE,
        Cancel = ACKLINE_REQUEST_CANCEL,
        CancelAll = ACKLINE_REQUEST_CANCEL_ALL,
    } keeping Other
}

numbered! {
    CommandKind {
        Insert = ACKLINE_COMMAND_INSERT,
        Replace = ACKLINE_COMMAND_REPLACE,
        Cancel = ACKLINE_COMMAND_CANCEL,
        /// One page of the open orders of the host's accounts.
        Snapshot = ACKLINE_COMMAND_SNAPSHOT,
        /// One page of the host's orders in any state.
        Lookup = ACKLINE_COMMAND_LOOKUP,
        /// One page of the host's executions, to repair a gap.
        Executions = ACKLINE_COMMAND_EXECUTIONS,
    } keeping Other
}

numbered! {
    /// Take the order's state and quantities from an event of any kind, `Other` too.
    EventKind {
        Accepted = ACKLINE_EVENT_ACCEPTED,
        Fill = ACKLINE_EVENT_FILL,
        Canceled = ACKLINE_EVENT_CANCELED,
        /// `order` is the new version, and `related` the one that it displaced.
        Replaced = ACKLINE_EVENT_REPLACED,
        Rejected = ACKLINE_EVENT_REJECTED,
        Expired = ACKLINE_EVENT_EXPIRED,
        DoneForDay = ACKLINE_EVENT_DONE_FOR_DAY,
        CancelRefused = ACKLINE_EVENT_CANCEL_REFUSED,
        /// `order` is the version that stands, and `related` the refused one.
        ReplaceRefused = ACKLINE_EVENT_REPLACE_REFUSED,
        /// The filled total is not what the fills so far add up to. Only the totals are known.
        Restated = ACKLINE_EVENT_RESTATED,
        /// Only in a replay: a note of the host's own.
        Note = ACKLINE_EVENT_NOTE,
    } keeping Other
}

numbered! {
    VersionStatus {
        InFlight = ACKLINE_VERSION_IN_FLIGHT,
        Live = ACKLINE_VERSION_LIVE,
        Superseded = ACKLINE_VERSION_SUPERSEDED,
        Rejected = ACKLINE_VERSION_REJECTED,
        /// It was live when the order ended.
        Terminal = ACKLINE_VERSION_TERMINAL,
    } keeping Other
}

numbered! {
    SendState {
        Done = ACKLINE_SEND_DONE,
        Queued = ACKLINE_SEND_QUEUED,
        Outstanding = ACKLINE_SEND_OUTSTANDING,
    } keeping Other
}

numbered! {
    Role {
        Active = ACKLINE_ROLE_ACTIVE,
        /// It takes no request and sends nothing.
        Standby = ACKLINE_ROLE_STANDBY,
        /// The same, while another process has its journal and its ports.
        LocalStandby = ACKLINE_ROLE_LOCAL_STANDBY,
        /// A standby has taken over as was asked, and this runtime stops.
        HandedOver = ACKLINE_ROLE_HANDED_OVER,
    } else Standby
}

numbered! {
    /// What a version of an order waited for. See `docs/explain.md`.
    Step {
        Unknown = 0,
        Dispatch = ACKLINE_STEP_DISPATCH,
        Call = ACKLINE_STEP_CALL,
        Exchange = ACKLINE_STEP_EXCHANGE,
        Feed = ACKLINE_STEP_FEED,
        ExchangeAndFeed = ACKLINE_STEP_EXCHANGE_AND_FEED,
        Recovery = ACKLINE_STEP_RECOVERY,
        Write = ACKLINE_STEP_WRITE,
        Unanswered = ACKLINE_STEP_UNANSWERED,
    } keeping Other
}
