//! The sections under `plugins`.

use super::*;

/// Each plugin's settings, under its file's name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plugins {
    #[serde(skip_serializing_if = "is_default", deserialize_with = "or_default")]
    pub feed_kafka: KafkaFeed,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "or_default")]
    pub feed_dropcopy: DropCopyFeed,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "or_default")]
    pub entry_ep3: Ep3Entry,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "or_default")]
    pub policy_limits: LimitsPolicy,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "or_default")]
    pub replica_postgres: PostgresReplica,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "or_default")]
    pub telemetry_prometheus: Prometheus,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "or_default")]
    pub telemetry_otlp: Otlp,
    /// Those of plugins that are not shipped. The plugin checks them.
    #[serde(flatten)]
    pub other: BTreeMap<String, OtherSettings>,
}

impl Plugins {
    /// Sets the whole section of the plugin `NAME.so`, shipped or not, from any serde value.
    pub fn set(&mut self, name: &str, settings: impl Serialize) -> Result<()> {
        let mut sections = serde_json::to_value(&*self).map_err(invalid)?;
        sections[name] = serde_json::to_value(settings).map_err(invalid)?;
        *self = serde_path_to_error::deserialize(sections).map_err(invalid)?;
        Ok(())
    }
}

choices! {
    ChunkHeaders { BigEndian, Decimal }
    Unservable { LiveEdge, Oldest }
    TokenScheme { Bearer, Bare }
    LimitsMode { Enforce, Watch }
    Compression { None, Gzip }
}

sections! {
    /// See `docs/kafka.md`.
    KafkaFeed {
        brokers: Option<String>,
        topic: Option<String>,
        librdkafka: BTreeMap<String, Property>,
        oauth_token_file: Option<PathBuf>,
        symbols: Vec<String>,
        chunk_headers: Option<ChunkHeaders>,
        unservable: Option<Unservable>,
        dedup_window_records: Option<u64>,
        max_message_bytes: Option<u64>,
        reassembly_buffer_bytes: Option<u64>,
        reassembly_lag_records: Option<u64>,
        stale_after_ms: Option<u64>,
        heartbeat_ms: Option<u64>,
        start_timeout_ms: Option<u64>,
        /// In the place of the config's own.
        schema: Schema,
    }

    /// See `docs/feeds.md`.
    DropCopyFeed {
        target: Option<String>,
        tls: Option<Tls>,
        token: Option<Secret>,
        token_scheme: Option<TokenScheme>,
        participant_id: Option<String>,
        symbols: Vec<String>,
        max_message_bytes: Option<u64>,
        start_timeout_ms: Option<u64>,
        stale_after_ms: Option<u64>,
        idle_timeout_ms: Option<u64>,
        /// In the place of the config's own.
        schema: Schema,
    }

    /// See `docs/entry.md`.
    Ep3Entry {
        target: Option<String>,
        tls: Option<Tls>,
        token: Option<Secret>,
        token_scheme: Option<TokenScheme>,
        participant_id: Option<String>,
        participant_ids: BTreeMap<String, String>,
        deadline_ms: Option<u64>,
        search_deadline_ms: Option<u64>,
        ping_ms: Option<u64>,
        /// In the place of the config's own.
        schema: Schema,
    }

    /// `Some(Tls::default())` trusts the system's roots.
    Tls {
        ca_file: Option<PathBuf>,
        cert_file: Option<PathBuf>,
        key_file: Option<PathBuf>,
        /// Only for the drop copy and order entry.
        server_name: Option<String>,
    }

    /// See `docs/policies.md`.
    LimitsPolicy {
        mode: Option<LimitsMode>,
        rules: Vec<LimitRule>,
    }

    LimitRule {
        account: Option<String>,
        symbol: Option<String>,
        max_quantity: Option<Decimal>,
        max_notional: Option<Decimal>,
        price_band_percent: Option<Decimal>,
        reference_price: Option<Decimal>,
        messages_per_second: Option<u64>,
    }

    /// See `docs/replica.md`.
    PostgresReplica {
        url: Option<Secret>,
        name: Option<String>,
        tls: Option<Tls>,
        timeout_ms: Option<u64>,
    }

    /// See `docs/metrics.md`.
    Prometheus {
        listen: Option<String>,
    }

    /// See `docs/metrics.md`.
    Otlp {
        endpoint: Option<Secret>,
        headers: BTreeMap<String, Secret>,
        interval_ms: Option<u64>,
        timeout_ms: Option<u64>,
        compression: Option<Compression>,
        tls: Option<Tls>,
        resource: BTreeMap<String, String>,
    }
}
