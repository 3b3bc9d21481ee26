# Prometheus rules for an Ackline gateway scraped as job "ackline". The lag and ack limits are
# starting points: set them from your own traffic. With several gateways, give the targets of each
# one and of its standbys a label that they alone share, such as deployment="desk-1".
groups:
  - name: ackline
    rules:
      - alert: AcklineDown
        expr: up{job="ackline"} == 0
        for: 30s
        labels: {severity: page}
        annotations:
          summary: "Prometheus cannot scrape {{ $labels.instance }}"
      - alert: AcklineNotReady
        expr: ackline_ready == 0 unless ackline_active == 0
        for: 30s
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} refuses places and replaces; cancels still go through"
      - alert: AcklineFeedLatched
        expr: ackline_feed_latched == 1
        labels: {severity: page}
        annotations:
          summary: "Feed {{ $labels.feed }} has stopped and waits for an operator"
      - alert: AcklineFeedUnhealthy
        expr: ackline_feed_healthy == 0
        for: 1m
        labels: {severity: ticket}
        annotations:
          summary: "Feed {{ $labels.feed }} is not hearing from its source"
      - alert: AcklineFeedLagging
        expr: ackline_feed_lag_records > 1000
        for: 1m
        labels: {severity: ticket}
        annotations:
          summary: "Feed {{ $labels.feed }} is {{ $value }} records behind"
      # A gap at the very first start is counted before any scrape, so no increase shows it.
      - alert: AcklineGap
        expr: >-
          increase(ackline_gaps_left_total[15m]) > 0
          or (ackline_gaps_left_total > 0 unless last_over_time(ackline_gaps_left_total[1h] offset 15m))
        labels: {severity: page}
        annotations:
          summary: "Executions may have been lost, and could not be fetched"
      - alert: AcklineGapRepaired
        expr: increase(ackline_gaps_repaired_total[15m]) > 0
        labels: {severity: ticket}
        annotations:
          summary: "The feed lost executions, which were fetched and delivered"
      - alert: AcklineMissedFills
        expr: increase(ackline_missed_fills_total[15m]) > 0
        labels: {severity: page}
        annotations:
          summary: "An order was found filled further than the feed had delivered"
      - alert: AcklineMissingOrders
        expr: increase(ackline_missing_orders_total[15m]) > 0
        labels: {severity: page}
        annotations:
          summary: "The exchange cannot find an order that it had accepted"
      - alert: AcklineCancelsRefused
        expr: ackline_cancels_refused > 0
        for: 30s
        labels: {severity: page}
        annotations:
          summary: "{{ $value }} orders are still live after a cancel-all or a disconnect"
      - alert: AcklineChainLatched
        expr: ackline_chain_latched == 1
        labels: {severity: page}
        annotations:
          summary: "An output of the chain was lost, so new orders are refused until a restart"
      - alert: AcklineOrdersShed
        expr: increase(ackline_orders_shed_total[5m]) > 0
        labels: {severity: ticket}
        annotations:
          summary: "Orders are refused because they cannot leave for the exchange in time"
      - alert: AcklineJournalFailing
        expr: ackline_journal_healthy == 0
        labels: {severity: page}
        annotations:
          summary: "The journal cannot write, so new orders are refused"
      - alert: AcklineParityMismatch
        expr: increase(ackline_parity_total{result=~"differing|only_active|only_shadow"}[15m]) > 0
        labels: {severity: ticket}
        annotations:
          summary: "The shadow and active feeds disagree ({{ $labels.result }}); do not swap"
      - alert: AcklineSwapUndone
        expr: increase(ackline_swaps_total{result="undone"}[15m]) > 0
        labels: {severity: ticket}
        annotations:
          summary: "A {{ $labels.kind }} swap could not finish and was undone"
      - alert: AcklineAckSlow
        expr: histogram_quantile(0.99, sum by (instance, le) (rate(og_ws_order_to_ack_ms_bucket[2m]))) > 50
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "The 99th percentile from order to ack is {{ $value | humanize }} ms"
      - alert: AcklineSlowConsumers
        expr: increase(og_ws_slow_consumer_evictions_total[15m]) > 0
        labels: {severity: ticket}
        annotations:
          summary: "Sessions were closed for not reading their events"
      - alert: AcklineHalted
        expr: ackline_halts > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "A halt ({{ $labels.kind }}) is still in force"
      - alert: AcklineReloadFailed
        expr: ackline_reload_failed == 1
        labels: {severity: ticket}
        annotations:
          summary: "The last reload did not take effect in full, so the config file is not what runs"
      - alert: AcklineDrainingLong
        expr: ackline_draining > 0
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "A removed {{ $labels.kind }} still has orders open"
      - alert: AcklinePolicyFailing
        expr: increase(ackline_policy_failures_total[5m]) > 0
        labels: {severity: page}
        annotations:
          summary: "Policy {{ $labels.policy }} is failing, so places and replaces are refused"
      - alert: AcklinePolicyRefusing
        expr: rate(ackline_policy_refusals_total[5m]) > 1
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "Policy {{ $labels.policy }} refuses {{ $value | humanize }} requests a second"
      - alert: AcklineResumeRefused
        expr: increase(og_ws_resumes_total{result="refused"}[15m]) > 0
        labels: {severity: ticket}
        annotations:
          summary: "A client could not be given the events that it had missed"
      - alert: AcklineNoActiveSide
        expr: max without (instance) (ackline_active) == 0
        for: 15s
        labels: {severity: page}
        annotations:
          summary: "Only standbys answer, so no side takes orders or cancels"
      - alert: AcklineStandbyMissing
        expr: ackline_standbys_warm == 0 and ackline_standby_expected == 1
        for: 1m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} knows of no standby that could take over"
      - alert: AcklineStandbyLagging
        expr: ackline_standby_lag_seconds > 2
        for: 1m
        labels: {severity: ticket}
        annotations:
          summary: "The standby is {{ $value | humanizeDuration }} behind, which lengthens a takeover"
      - alert: AcklineLeaseLost
        expr: ackline_lease_lost == 1
        labels: {severity: page}
        annotations:
          summary: "The replica does not answer, so places and replaces are refused"
      - alert: AcklineTakeover
        expr: increase(ackline_takeovers_total[15m]) > 0
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} has taken over"
      - alert: AcklineReplaced
        expr: increase(ackline_replaced_total[15m]) > 0
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} was frozen or cut off, and is now a standby"
      - alert: AcklineStaleReplace
        expr: increase(ackline_stale_replaces_total[15m]) > 0
        labels: {severity: page}
        annotations:
          summary: "An order was canceled, as a replaced side's call had changed it"
