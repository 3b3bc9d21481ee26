# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 15s
tests:
  - name: AcklineDown fires alone
    interval: 15s
    input_series:
      - series: 'up{job="ackline"}'
        values: 1x4 0x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineDown"}', value: 1}]
  - name: AcklineNotReady fires alone
    interval: 15s
    input_series:
      - series: 'ackline_ready'
        values: 1x4 0x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineNotReady"}', value: 1}]
  - name: AcklineFeedLatched fires alone
    interval: 15s
    input_series:
      - series: 'ackline_feed_latched{feed="kafka"}'
        values: 0x4 1x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineFeedLatched"}', value: 1}]
  - name: AcklineFeedUnhealthy fires alone
    interval: 15s
    input_series:
      - series: 'ackline_feed_healthy{feed="kafka"}'
        values: 1x4 0x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineFeedUnhealthy"}', value: 1}]
  - name: AcklineFeedLagging fires alone
    interval: 15s
    input_series:
      - series: 'ackline_feed_lag_records{feed="kafka"}'
        values: 0+200x44
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineFeedLagging"}', value: 1}]
  - name: AcklineGap fires alone
    interval: 15s
    input_series:
      - series: 'ackline_gaps_left_total'
        values: 0x4 1x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineGap"}', value: 1}]
  - name: AcklineGap fires for a gap before the first scrape
    interval: 15s
    input_series:
      - series: 'ackline_gaps_left_total'
        values: 1x44
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineGap"}', value: 1}]
  - name: AcklineGapRepaired fires alone
    interval: 15s
    input_series:
      - series: 'ackline_gaps_repaired_total'
        values: 0x4 1x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineGapRepaired"}', value: 1}]
  - name: AcklineMissedFills fires alone
    interval: 15s
    input_series:
      - series: 'ackline_missed_fills_total'
        values: 0x4 1x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineMissedFills"}', value: 1}]
  - name: AcklineMissingOrders fires alone
    interval: 15s
    input_series:
      - series: 'ackline_missing_orders_total'
        values: 0x4 1x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineMissingOrders"}', value: 1}]
  - name: AcklineCancelsRefused fires alone
    interval: 15s
    input_series:
      - series: 'ackline_cancels_refused'
        values: 0x4 1x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineCancelsRefused"}', value: 1}]
  - name: AcklineChainLatched fires alone
    interval: 15s
    input_series:
      - series: 'ackline_chain_latched'
        values: 0x4 1x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineChainLatched"}', value: 1}]
  - name: AcklineOrdersShed fires alone
    interval: 15s
    input_series:
      - series: 'ackline_orders_shed_total{cause="overload"}'
        values: 0+1x44
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineOrdersShed"}', value: 1}]
  - name: AcklineJournalFailing fires alone
    interval: 15s
    input_series:
      - series: 'ackline_journal_healthy'
        values: 1x4 0x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineJournalFailing"}', value: 1}]
  - name: AcklineParityMismatch fires alone
    interval: 15s
    input_series:
      - series: 'ackline_parity_total{result="differing"}'
        values: 0x4 1x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineParityMismatch"}', value: 1}]
  - name: AcklineSwapUndone fires alone
    interval: 15s
    input_series:
      - series: 'ackline_swaps_total{kind="feed",result="undone"}'
        values: 0x4 1x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineSwapUndone"}', value: 1}]
  - name: AcklineAckSlow fires alone
    interval: 15s
    input_series:
      - series: 'og_ws_order_to_ack_ms_bucket{le="3.2"}'
        values: 0+950x44
      - series: 'og_ws_order_to_ack_ms_bucket{le="204.8"}'
        values: 0+1000x44
      - series: 'og_ws_order_to_ack_ms_bucket{le="+Inf"}'
        values: 0+1000x44
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineAckSlow"}', value: 1}]
  - name: AcklineSlowConsumers fires alone
    interval: 15s
    input_series:
      - series: 'og_ws_slow_consumer_evictions_total'
        values: 0x4 1x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineSlowConsumers"}', value: 1}]
  - name: AcklineHalted fires alone
    interval: 15s
    input_series:
      - series: 'ackline_halts{kind="account"}'
        values: 1x70
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples: [{labels: '{alertname="AcklineHalted"}', value: 1}]
  - name: AcklineReloadFailed fires alone
    interval: 15s
    input_series:
      - series: 'ackline_reload_failed'
        values: 0x4 1x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineReloadFailed"}', value: 1}]
  - name: AcklineDrainingLong fires alone
    interval: 15s
    input_series:
      - series: 'ackline_draining{kind="account"}'
        values: 1x300
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 61m
        exp_samples: [{labels: '{alertname="AcklineDrainingLong"}', value: 1}]
  - name: AcklinePolicyFailing fires alone
    interval: 15s
    input_series:
      - series: 'ackline_policy_failures_total{policy="limits"}'
        values: 0+1x44
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklinePolicyFailing"}', value: 1}]
  - name: AcklinePolicyRefusing fires alone
    interval: 15s
    input_series:
      - series: 'ackline_policy_refusals_total{policy="limits"}'
        values: 0+150x44
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklinePolicyRefusing"}', value: 1}]
  - name: AcklineResumeRefused fires alone
    interval: 15s
    input_series:
      - series: 'og_ws_resumes_total{result="refused"}'
        values: 0x4 1x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineResumeRefused"}', value: 1}]
  - name: AcklineNoActiveSide fires alone
    interval: 15s
    input_series:
      - series: 'ackline_active{instance="a"}'
        values: 0x44
      - series: 'ackline_ready{instance="a"}'
        values: 0x44
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineNoActiveSide"}', value: 1}]
  - name: AcklineStandbyMissing fires alone
    interval: 15s
    input_series:
      - series: 'ackline_standbys_warm'
        values: 1x4 0x40
      - series: 'ackline_standby_expected'
        values: 1x44
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineStandbyMissing"}', value: 1}]
  - name: AcklineStandbyLagging fires alone
    interval: 15s
    input_series:
      - series: 'ackline_standby_lag_seconds'
        values: 0x4 2.5x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineStandbyLagging"}', value: 1}]
  - name: AcklineLeaseLost fires alone
    interval: 15s
    input_series:
      - series: 'ackline_lease_lost'
        values: 0x4 1x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineLeaseLost"}', value: 1}]
  - name: AcklineTakeover fires alone
    interval: 15s
    input_series:
      - series: 'ackline_takeovers_total'
        values: 0x4 1x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineTakeover"}', value: 1}]
  - name: AcklineReplaced fires alone
    interval: 15s
    input_series:
      - series: 'ackline_replaced_total'
        values: 0x4 1x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineReplaced"}', value: 1}]
  - name: AcklineStaleReplace fires alone
    interval: 15s
    input_series:
      - series: 'ackline_stale_replaces_total'
        values: 0x4 1x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="AcklineStaleReplace"}', value: 1}]
  - name: a healthy gateway with brief blips fires nothing
    interval: 15s
    input_series:
      - series: 'ackline_parity_total{result="matched"}'
        values: 0+100x44
      - series: 'ackline_swaps_total{kind="feed",result="done"}'
        values: 0x4 1x40
      - series: 'up{job="ackline"}'
        values: 1x44
      - series: 'ackline_ready'
        values: 0 1x43
      - series: 'ackline_feed_latched{feed="kafka"}'
        values: 0x44
      - series: 'ackline_feed_healthy{feed="kafka"}'
        values: 1x39 0 1x3
      - series: 'ackline_feed_lag_records{feed="kafka"}'
        values: 0x39 5000 0x3
      - series: 'ackline_gaps_total'
        values: 1x44
      - series: 'ackline_missed_fills_total'
        values: 0x44
      - series: 'ackline_missing_orders_total'
        values: 0x44
      - series: 'ackline_cancels_refused'
        values: 0x39 3 0x3
      - series: 'ackline_journal_healthy'
        values: 1x44
      - series: 'ackline_parity_total{result="differing"}'
        values: 0x44
      - series: 'ackline_swaps_total{kind="feed",result="undone"}'
        values: 0x44
      - series: 'og_ws_order_to_ack_ms_bucket{le="3.2"}'
        values: 0+995x44
      - series: 'og_ws_order_to_ack_ms_bucket{le="204.8"}'
        values: 0+1000x44
      - series: 'og_ws_order_to_ack_ms_bucket{le="+Inf"}'
        values: 0+1000x44
      - series: 'og_ws_slow_consumer_evictions_total'
        values: 0x44
      - series: 'ackline_halts{kind="symbol"}'
        values: 0x20 1x24
      - series: 'ackline_draining{kind="account"}'
        values: 1x44
      - series: 'ackline_policy_refusals_total{policy="limits"}'
        values: 0+3x44
      - series: 'og_ws_resumes_total{result="served"}'
        values: 0+1x44
      - series: 'ackline_active{instance="a"}'
        values: 1x44
      - series: 'ackline_active{instance="b"}'
        values: 0x44
      - series: 'ackline_ready{instance="b"}'
        values: 0x44
      - series: 'ackline_standbys_warm'
        values: 0x44
      - series: 'ackline_standby_expected'
        values: 0x44
      - series: 'ackline_standby_lag_seconds'
        values: 1x44
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []
