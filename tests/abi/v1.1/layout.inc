/* Written by freeze.py, for 64-bit Linux. */
#include <ackline/explain.h>
#define SIZE(t, size) _Static_assert(sizeof(t) == (size), #t " changed its size");
#define LEAST(t, size) _Static_assert(sizeof(t) >= (size), #t " shrank");
#define ALIGN(t, size) _Static_assert(_Alignof(t) == (size), #t " changed its alignment");
#define AT(f, at, size) \
  _Static_assert(offsetof(T, f) == (at) && sizeof(((T*)0)->f) == (size), #f " moved or changed");
#define IS(name, value) _Static_assert((name) == (value), #name " changed its value");

#define T ackline_chain_sink
LEAST(T, 56) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(context, 8, 8) AT(event, 16, 8)
AT(command, 24, 8) AT(reply, 32, 8) AT(exposure, 40, 8)
AT(changed, 48, 8)
#undef T

#define T ackline_chain_query
LEAST(T, 80) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(select, 4, 4) AT(account, 8, 16)
AT(order_id, 24, 16) AT(exchange_order_id, 40, 16) AT(cid, 56, 8)
AT(has_cid, 64, 1)
AT(before_unix_ns, 72, 8)
#undef T

#define T ackline_finding
LEAST(T, 40) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(dry_run, 4, 1) AT(order, 8, 8)
AT(chain_id, 16, 16)
AT(conclusive_unix_ns, 32, 8)
#undef T

#define T ackline_chain_api
LEAST(T, 104) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(create, 8, 8) AT(destroy, 16, 8)
AT(submit, 24, 8) AT(complete, 32, 8) AT(apply_execution, 40, 8)
AT(apply_cancel_reject, 48, 8) AT(reconcile, 56, 8) AT(tick, 64, 8)
AT(visit, 72, 8) AT(import_record, 80, 8) AT(restore_record, 88, 8)
AT(drop_record, 96, 8)
#undef T

#define T ackline_str
SIZE(T, 16) ALIGN(T, 8)
AT(data, 0, 8)
AT(size, 8, 8)
#undef T

#define T ackline_error
LEAST(T, 4096) ALIGN(T, 4)
AT(struct_size, 0, 4) AT(code, 4, 4) AT(message, 8, 4088)
#undef T

#define T ackline_writer
SIZE(T, 16) ALIGN(T, 8)
AT(context, 0, 8)
AT(write, 8, 8)
#undef T

#define T ackline_time
SIZE(T, 16) ALIGN(T, 8)
AT(monotonic_ns, 0, 8)
AT(unix_ns, 8, 8)
#undef T

#define T ackline_label
SIZE(T, 32) ALIGN(T, 8)
AT(name, 0, 16)
AT(value, 16, 16)
#undef T

#define T ackline_metric_desc
LEAST(T, 56) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(kind, 4, 4) AT(name, 8, 16)
AT(help, 24, 16) AT(labels, 40, 8) AT(label_count, 48, 8)
#undef T

#define T ackline_host
LEAST(T, 72) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(context, 8, 8) AT(base_dir, 16, 16)
AT(log, 32, 8) AT(wake, 40, 8) AT(open_metric, 48, 8)
AT(record, 56, 8)
AT(snapshot, 64, 8)
#undef T

#define T ackline_plugin
LEAST(T, 48) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(abi_major, 4, 2) AT(abi_minor, 6, 2)
AT(kind, 8, 4) AT(name, 16, 8) AT(version, 24, 8)
AT(example_config, 32, 8)
AT(api, 40, 8)
#undef T

#define T ackline_entry_health
LEAST(T, 8) ALIGN(T, 4)
AT(struct_size, 0, 4)
AT(connected, 4, 1)
#undef T

#define T ackline_entry_api
LEAST(T, 56) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(create, 8, 8) AT(destroy, 16, 8)
AT(start, 24, 8) AT(send, 32, 8) AT(poll, 40, 8)
AT(health, 48, 8)
#undef T

#define T ackline_timing
LEAST(T, 144) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(answer, 4, 4) AT(order_id, 8, 16)
AT(chain_id, 24, 16) AT(feed, 40, 16) AT(sequence, 56, 8)
AT(read_unix_ns, 64, 8) AT(sent_unix_ns, 72, 8) AT(returned_unix_ns, 80, 8)
AT(transact_unix_ns, 88, 8) AT(arrived_unix_ns, 96, 8) AT(answered_unix_ns, 104, 8)
AT(written_unix_ns, 112, 8) AT(total_ns, 120, 8) AT(costliest_ns, 128, 8)
AT(costliest_step, 136, 4)
#undef T

#define T ackline_explain_query
LEAST(T, 24) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(slowest, 4, 4) AT(order_id, 8, 16)
#undef T

#define T ackline_execution
LEAST(T, 240) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(type, 4, 4) AT(order_state, 8, 4)
AT(side, 12, 4) AT(time_in_force, 16, 4) AT(reject_reason, 20, 4)
AT(partition, 24, 4) AT(post_only, 28, 1) AT(aggressor, 29, 1)
AT(block_trade, 30, 1) AT(unsolicited, 31, 1) AT(id, 32, 16)
AT(exchange_order_id, 48, 16) AT(clord_id, 64, 16) AT(symbol, 80, 16)
AT(account, 96, 16) AT(trade_id, 112, 16) AT(text, 128, 16)
AT(price_scaled, 144, 8) AT(order_qty_scaled, 152, 8) AT(cum_qty_scaled, 160, 8)
AT(leaves_qty_scaled, 168, 8) AT(avg_price_scaled, 176, 8) AT(last_price_scaled, 184, 8)
AT(last_qty_scaled, 192, 8) AT(commission_scaled, 200, 8) AT(transact_unix_ns, 208, 8)
AT(create_unix_ns, 216, 8)
AT(native, 224, 16)
#undef T

#define T ackline_cancel_reject
LEAST(T, 80) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(reject_reason, 4, 4) AT(is_replace, 8, 1)
AT(exchange_order_id, 16, 16) AT(clord_id, 32, 16) AT(text, 48, 16)
AT(native, 64, 16)
#undef T

#define T ackline_batch
LEAST(T, 56) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(present, 4, 1) AT(executions, 8, 8)
AT(execution_count, 16, 8) AT(execution_stride, 24, 8) AT(cancel_rejects, 32, 8)
AT(cancel_reject_count, 40, 8)
AT(cancel_reject_stride, 48, 8)
#undef T

#define T ackline_feed_health
LEAST(T, 64) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(healthy, 4, 1) AT(silence_ns, 8, 8)
AT(lag_records, 16, 8) AT(barrier_passed, 24, 8) AT(detail, 32, 16)
AT(troubled_partitions, 48, 8)
AT(troubled_partition_count, 56, 8)
#undef T

#define T ackline_feed_schema
LEAST(T, 72) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(descriptor_set, 8, 16) AT(execution_type, 24, 16)
AT(cancel_reject_type, 40, 16) AT(other_terms, 56, 8) AT(other_terms_size, 64, 8)
#undef T

#define T ackline_feed_api
LEAST(T, 112) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(flags, 4, 4) AT(create, 8, 8)
AT(destroy, 16, 8) AT(start, 24, 8) AT(stop, 32, 8)
AT(poll, 40, 8) AT(token, 48, 8) AT(health, 56, 8)
AT(request_barrier, 64, 8) AT(schema, 72, 8) AT(failed_records, 80, 8)
AT(bus_offsets, 88, 8) AT(token_at, 96, 8) AT(prepare, 104, 8)
#undef T

#define T ackline_stamp
SIZE(T, 16) ALIGN(T, 8)
AT(session, 0, 8)
AT(read_monotonic_ns, 8, 8)
#undef T

#define T ackline_request
LEAST(T, 192) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(kind, 4, 4) AT(request_id, 8, 8)
AT(account, 16, 16) AT(user, 32, 16) AT(order_id, 48, 16)
AT(target_id, 64, 16) AT(symbol, 80, 16) AT(tag, 96, 16)
AT(cid, 112, 8) AT(owner, 120, 8) AT(price_scaled, 128, 8)
AT(qty_scaled, 136, 8) AT(side, 144, 4) AT(time_in_force, 148, 4)
AT(self_trade_prevention, 152, 4) AT(reprice, 156, 4) AT(set, 160, 4)
AT(has_cid, 164, 1) AT(post_only, 165, 1) AT(received_unix_ns, 168, 8)
AT(stamp, 176, 16)
#undef T

#define T ackline_reply
LEAST(T, 48) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(status, 4, 4) AT(request_id, 8, 8)
AT(order_id, 16, 16)
AT(message, 32, 16)
#undef T

#define T ackline_command
LEAST(T, 208) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(kind, 4, 4) AT(command_id, 8, 8)
AT(request_id, 16, 8) AT(chain_id, 24, 16) AT(clord_id, 40, 16)
AT(exchange_order_id, 56, 16) AT(account, 72, 16) AT(user, 88, 16)
AT(symbol, 104, 16) AT(price_scaled, 120, 8) AT(qty_scaled, 128, 8)
AT(side, 136, 4) AT(time_in_force, 140, 4) AT(self_trade_prevention, 144, 4)
AT(reprice, 148, 4) AT(post_only, 152, 1) AT(request_kind, 156, 4)
AT(stamp, 160, 16) AT(since_unix_ns, 176, 8) AT(page_token, 184, 16)
AT(until_unix_ns, 200, 8)
#undef T

#define T ackline_completion
LEAST(T, 96) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(status, 4, 4) AT(command_id, 8, 8)
AT(not_sent, 16, 1) AT(message, 24, 16) AT(exchange_order_id, 40, 16)
AT(orders, 56, 8) AT(order_count, 64, 8) AT(order_stride, 72, 8)
AT(next_page_token, 80, 16)
#undef T

#define T ackline_order
LEAST(T, 208) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(state, 4, 4) AT(order_id, 8, 16)
AT(chain_id, 24, 16) AT(exchange_order_id, 40, 16) AT(account, 56, 16)
AT(user, 72, 16) AT(symbol, 88, 16) AT(tag, 104, 16)
AT(text, 120, 16) AT(cid, 136, 8) AT(price_scaled, 144, 8)
AT(qty_scaled, 152, 8) AT(cum_qty_scaled, 160, 8) AT(leaves_qty_scaled, 168, 8)
AT(received_unix_ns, 176, 8) AT(side, 184, 4) AT(time_in_force, 188, 4)
AT(reprice, 192, 4) AT(reject_reason, 196, 4) AT(has_cid, 200, 1)
AT(post_only, 201, 1)
#undef T

#define T ackline_trace
SIZE(T, 40) ALIGN(T, 8)
AT(type, 0, 4) AT(state, 4, 4) AT(stamp, 8, 16)
AT(arrival_monotonic_ns, 24, 8)
AT(sequence, 32, 8)
#undef T

#define T ackline_event
LEAST(T, 192) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(type, 4, 4) AT(id, 8, 16)
AT(order, 24, 8) AT(related, 32, 8) AT(trade_id, 40, 16)
AT(text, 56, 16) AT(last_price_scaled, 72, 8) AT(last_qty_scaled, 80, 8)
AT(commission_scaled, 88, 8) AT(event_unix_ns, 96, 8) AT(reject_reason, 104, 4)
AT(aggressor, 108, 1) AT(unsolicited, 109, 1) AT(stamp, 112, 16)
AT(arrival_monotonic_ns, 128, 8) AT(sequence, 136, 8) AT(trace, 144, 40)
AT(follows_end, 184, 1)
#undef T

#define T ackline_exposure
LEAST(T, 80) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(side, 4, 4) AT(may_refuse, 8, 1)
AT(chain_id, 16, 16) AT(account, 32, 16) AT(symbol, 48, 16)
AT(price_scaled, 64, 8)
AT(qty_scaled, 72, 8)
#undef T

#define T ackline_version
LEAST(T, 104) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(status, 4, 4) AT(order_id, 8, 16)
AT(price_scaled, 24, 8) AT(qty_scaled, 32, 8) AT(received_unix_ns, 40, 8)
AT(sent_unix_ns, 48, 8) AT(request_id, 56, 8) AT(stamp, 64, 16)
AT(send_state, 80, 4) AT(time_in_force, 84, 4) AT(reprice, 88, 4)
AT(reject_reason, 92, 4) AT(post_only, 96, 1) AT(presumed, 97, 1)
#undef T

#define T ackline_chain_record
LEAST(T, 240) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(state, 4, 4) AT(chain_id, 8, 16)
AT(exchange_order_id, 24, 16) AT(account, 40, 16) AT(user, 56, 16)
AT(symbol, 72, 16) AT(tag, 88, 16) AT(text, 104, 16)
AT(versions, 120, 8) AT(version_count, 128, 8) AT(version_stride, 136, 8)
AT(cid, 144, 8) AT(owner, 152, 8) AT(cum_qty_scaled, 160, 8)
AT(announced_qty_scaled, 168, 8) AT(transact_unix_ns, 176, 8) AT(exposure_price_scaled, 184, 8)
AT(exposure_qty_scaled, 192, 8) AT(cancel_sent_unix_ns, 200, 8) AT(cancel_stamp, 208, 16)
AT(cancel_count, 224, 4) AT(side, 228, 4) AT(self_trade_prevention, 232, 4)
AT(has_cid, 236, 1) AT(cancel_wanted, 237, 1) AT(missing, 238, 1)
#undef T

#define T ackline_proposal
LEAST(T, 104) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(side, 4, 4) AT(request, 8, 8)
AT(record, 16, 8) AT(head, 24, 8) AT(symbol, 32, 16)
AT(price_scaled, 48, 8) AT(qty_scaled, 56, 8) AT(price_scale, 64, 8)
AT(quantity_scale, 72, 8) AT(last_trade_price_scaled, 80, 8) AT(has_last_trade, 88, 1)
AT(now_monotonic_ns, 96, 8)
#undef T

#define T ackline_policy_api
LEAST(T, 32) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(create, 8, 8) AT(destroy, 16, 8)
AT(check, 24, 8)
#undef T

#define T ackline_replica_head
LEAST(T, 56) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(epoch, 8, 8) AT(revision, 16, 8)
AT(manifest, 24, 16)
AT(name, 40, 16)
#undef T

#define T ackline_replica_write
LEAST(T, 96) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(after_epoch, 8, 8) AT(after_revision, 16, 8)
AT(epoch, 24, 8) AT(manifest, 32, 16) AT(log, 48, 16)
AT(snapshot, 64, 16) AT(drop_from_revision, 80, 8) AT(drop_before_revision, 88, 8)
#undef T

#define T ackline_replica_query
LEAST(T, 24) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(stream, 4, 4) AT(after_revision, 8, 8)
AT(limit, 16, 8)
#undef T

#define T ackline_replica_api
LEAST(T, 48) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(create, 8, 8) AT(destroy, 16, 8)
AT(read, 24, 8) AT(write, 32, 8) AT(meet, 40, 8)
#undef T

#define T ackline_config_sink
LEAST(T, 32) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(context, 8, 8) AT(write, 16, 8)
AT(changed, 24, 8)
#undef T

#define T ackline_runtime_options
LEAST(T, 176) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(context, 8, 8) AT(config, 16, 16)
AT(base_dir, 32, 16) AT(cursor, 48, 16) AT(confirms, 64, 1)
AT(log, 72, 8) AT(now, 80, 8) AT(on_batch, 88, 8)
AT(on_gap, 96, 8) AT(on_event, 104, 8) AT(on_reply, 112, 8)
AT(on_command, 120, 8) AT(on_exposure, 128, 8) AT(on_control, 136, 8)
AT(read_config, 144, 8) AT(on_reload, 152, 8) AT(standby, 160, 1)
AT(on_role, 168, 8)
#undef T

#define T ackline_health
LEAST(T, 88) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(feed_healthy, 4, 1) AT(ready, 5, 1)
AT(latch, 8, 4) AT(detail, 16, 16) AT(summary, 32, 16)
AT(cancels_standing, 48, 8) AT(sequence, 56, 8) AT(role, 64, 4)
AT(warm_standbys, 68, 4) AT(standby_lag_ms, 72, 8) AT(sole_active, 80, 1)
#undef T

#define T ackline_open_orders_query
LEAST(T, 56) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(newest_first, 4, 1) AT(account, 8, 16)
AT(symbol, 24, 16) AT(offset, 40, 8) AT(limit, 48, 8)
#undef T

#define T ackline_history_query
LEAST(T, 104) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(select, 4, 4) AT(account, 8, 16)
AT(symbol, 24, 16) AT(order_ids, 40, 8) AT(order_id_count, 48, 8)
AT(cid, 56, 8) AT(has_cid, 64, 1) AT(newest_first, 65, 1)
AT(states, 68, 4) AT(since_unix_ns, 72, 8) AT(until_unix_ns, 80, 8)
AT(offset, 88, 8)
AT(limit, 96, 8)
#undef T

#define T ackline_replay_query
LEAST(T, 40) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(account, 8, 16) AT(after_sequence, 24, 8)
AT(limit, 32, 8)
#undef T

#define T ackline_series
LEAST(T, 104) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(kind, 4, 4) AT(name, 8, 16)
AT(help, 24, 16) AT(labels, 40, 8) AT(label_count, 48, 8)
AT(value, 56, 8) AT(count, 64, 8) AT(sum_ms, 72, 8)
AT(bucket_counts, 80, 8) AT(window_min_ms, 88, 8) AT(window_max_ms, 96, 8)
#undef T

#define T ackline_snapshot
LEAST(T, 64) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(start_unix_ns, 8, 8) AT(taken_unix_ns, 16, 8)
AT(bounds_ms, 24, 8) AT(bound_count, 32, 8) AT(series, 40, 8)
AT(series_count, 48, 8)
AT(series_stride, 56, 8)
#undef T

#define T ackline_telemetry_api
LEAST(T, 48) ALIGN(T, 8)
AT(struct_size, 0, 4) AT(create, 8, 8) AT(destroy, 16, 8)
AT(start, 24, 8) AT(stop, 32, 8) AT(render, 40, 8)
#undef T
IS(ACKLINE_SELECT_OPEN, 1) IS(ACKLINE_SELECT_ONE, 2) IS(ACKLINE_SELECT_OVERDUE, 3)
IS(ACKLINE_SELECT_ALL, 4) IS(ACKLINE_OK, 0) IS(ACKLINE_CANCELLED, 1)
IS(ACKLINE_UNKNOWN, 2) IS(ACKLINE_INVALID_ARGUMENT, 3) IS(ACKLINE_DEADLINE_EXCEEDED, 4)
IS(ACKLINE_NOT_FOUND, 5) IS(ACKLINE_ALREADY_EXISTS, 6) IS(ACKLINE_PERMISSION_DENIED, 7)
IS(ACKLINE_RESOURCE_EXHAUSTED, 8) IS(ACKLINE_FAILED_PRECONDITION, 9) IS(ACKLINE_ABORTED, 10)
IS(ACKLINE_OUT_OF_RANGE, 11) IS(ACKLINE_UNIMPLEMENTED, 12) IS(ACKLINE_INTERNAL, 13)
IS(ACKLINE_UNAVAILABLE, 14) IS(ACKLINE_DATA_LOSS, 15) IS(ACKLINE_UNAUTHENTICATED, 16)
IS(ACKLINE_LOG_DEBUG, 0) IS(ACKLINE_LOG_INFO, 1) IS(ACKLINE_LOG_WARN, 2)
IS(ACKLINE_LOG_ERROR, 3) IS(ACKLINE_METRIC_COUNTER, 1) IS(ACKLINE_METRIC_GAUGE, 2)
IS(ACKLINE_METRIC_LATENCY, 3) IS(ACKLINE_KIND_FEED, 1) IS(ACKLINE_KIND_CHAIN, 2)
IS(ACKLINE_KIND_TELEMETRY, 3) IS(ACKLINE_KIND_ENTRY, 4) IS(ACKLINE_KIND_POLICY, 5)
IS(ACKLINE_KIND_REPLICA, 6) IS(ACKLINE_STEP_DISPATCH, 1) IS(ACKLINE_STEP_CALL, 2)
IS(ACKLINE_STEP_EXCHANGE, 3) IS(ACKLINE_STEP_FEED, 4) IS(ACKLINE_STEP_EXCHANGE_AND_FEED, 5)
IS(ACKLINE_STEP_RECOVERY, 6) IS(ACKLINE_STEP_WRITE, 7) IS(ACKLINE_STEP_UNANSWERED, 8)
IS(ACKLINE_EXECUTION_NEW, 1) IS(ACKLINE_EXECUTION_PARTIAL_FILL, 2) IS(ACKLINE_EXECUTION_FILL, 3)
IS(ACKLINE_EXECUTION_CANCELED, 4) IS(ACKLINE_EXECUTION_REPLACE, 5) IS(ACKLINE_EXECUTION_REJECTED, 6)
IS(ACKLINE_EXECUTION_EXPIRED, 7) IS(ACKLINE_EXECUTION_DONE_FOR_DAY, 8) IS(ACKLINE_STATE_PENDING, 1)
IS(ACKLINE_STATE_ACCEPTED, 2) IS(ACKLINE_STATE_PARTIALLY_FILLED, 3) IS(ACKLINE_STATE_FILLED, 4)
IS(ACKLINE_STATE_CANCELED, 5) IS(ACKLINE_STATE_REPLACED, 6) IS(ACKLINE_STATE_REJECTED, 7)
IS(ACKLINE_STATE_EXPIRED, 8) IS(ACKLINE_STATE_DONE_FOR_DAY, 9) IS(ACKLINE_SIDE_BUY, 1)
IS(ACKLINE_SIDE_SELL, 2) IS(ACKLINE_TIF_GTC, 1) IS(ACKLINE_TIF_IOC, 2)
IS(ACKLINE_TIF_DAY, 3) IS(ACKLINE_TIF_GTT, 4) IS(ACKLINE_TIF_FOK, 5)
IS(ACKLINE_REJECT_EXCHANGE_OPTION, 1) IS(ACKLINE_REJECT_UNKNOWN_SYMBOL, 2) IS(ACKLINE_REJECT_EXCHANGE_CLOSED, 3)
IS(ACKLINE_REJECT_INCORRECT_QUANTITY, 4) IS(ACKLINE_REJECT_INVALID_PRICE_INCREMENT, 5) IS(ACKLINE_REJECT_INCORRECT_ORDER_TYPE, 6)
IS(ACKLINE_REJECT_PRICE_OUT_OF_BOUNDS, 7) IS(ACKLINE_REJECT_NO_LIQUIDITY, 8) IS(ACKLINE_REJECT_UNKNOWN_ORDER, 9)
IS(ACKLINE_REJECT_TOO_LATE, 10) IS(ACKLINE_REJECT_INSUFFICIENT_MARGIN, 11) IS(ACKLINE_REJECT_MAX_OPEN_ORDERS, 12)
IS(ACKLINE_REJECT_DUPLICATE_CID, 13) IS(ACKLINE_REJECT_ORIGINAL_TERMINATED, 14) IS(ACKLINE_REJECT_HALTED, 15)
IS(ACKLINE_REJECT_POLICY, 16) IS(ACKLINE_FEED_HAS_BARRIER, 1) IS(ACKLINE_FEED_RESUMES_EXACTLY, 2)
IS(ACKLINE_STP_CANCEL_INCOMING, 1) IS(ACKLINE_STP_CANCEL_RESTING, 2) IS(ACKLINE_STP_CANCEL_BOTH, 3)
IS(ACKLINE_REPRICE_REJECT, 1) IS(ACKLINE_REPRICE_BACK_OFF, 2) IS(ACKLINE_REPRICE_JOIN_BEST, 3)
IS(ACKLINE_REQUEST_PLACE, 1) IS(ACKLINE_REQUEST_REPLACE, 2) IS(ACKLINE_REQUEST_CANCEL, 3)
IS(ACKLINE_REQUEST_CANCEL_ALL, 4) IS(ACKLINE_REQUEST_STANDING_CANCEL, 5) IS(ACKLINE_SET_PRICE, 1)
IS(ACKLINE_SET_QTY, 2) IS(ACKLINE_SET_TIME_IN_FORCE, 4) IS(ACKLINE_SET_POST_ONLY, 8)
IS(ACKLINE_SET_REPRICE, 16) IS(ACKLINE_COMMAND_INSERT, 1) IS(ACKLINE_COMMAND_REPLACE, 2)
IS(ACKLINE_COMMAND_CANCEL, 3) IS(ACKLINE_COMMAND_SNAPSHOT, 4) IS(ACKLINE_COMMAND_LOOKUP, 5)
IS(ACKLINE_COMMAND_EXECUTIONS, 6) IS(ACKLINE_EVENT_ACCEPTED, 1) IS(ACKLINE_EVENT_FILL, 2)
IS(ACKLINE_EVENT_CANCELED, 3) IS(ACKLINE_EVENT_REPLACED, 4) IS(ACKLINE_EVENT_REJECTED, 5)
IS(ACKLINE_EVENT_EXPIRED, 6) IS(ACKLINE_EVENT_DONE_FOR_DAY, 7) IS(ACKLINE_EVENT_CANCEL_REFUSED, 8)
IS(ACKLINE_EVENT_REPLACE_REFUSED, 9) IS(ACKLINE_EVENT_RESTATED, 10) IS(ACKLINE_EVENT_NOTE, 11)
IS(ACKLINE_VERSION_IN_FLIGHT, 1) IS(ACKLINE_VERSION_LIVE, 2) IS(ACKLINE_VERSION_SUPERSEDED, 3)
IS(ACKLINE_VERSION_REJECTED, 4) IS(ACKLINE_VERSION_TERMINAL, 5) IS(ACKLINE_SEND_DONE, 0)
IS(ACKLINE_SEND_QUEUED, 1) IS(ACKLINE_SEND_OUTSTANDING, 2) IS(ACKLINE_STREAM_LOG, 1)
IS(ACKLINE_STREAM_SNAPSHOT, 2) IS(ACKLINE_ROLE_ACTIVE, 1) IS(ACKLINE_ROLE_STANDBY, 2)
IS(ACKLINE_ROLE_LOCAL_STANDBY, 3) IS(ACKLINE_ROLE_HANDED_OVER, 4) IS(ACKLINE_HISTORY_ORDERS, 1)
IS(ACKLINE_HISTORY_FILLS, 2) IS(ACKLINE_HISTORY_FILLS_BY_TIME, 3) IS(ACKLINE_ABI_MAJOR, 1)
IS(ACKLINE_MAX_NAME_SIZE, 128)
