# Only the active side counts as available. So a drain may evict the standby, and waits at the
# active side until an operator hands over. While neither is Ready, it evicts neither.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ackline
spec:
  minAvailable: 1
  unhealthyPodEvictionPolicy: IfHealthyBudget
  selector:
    matchLabels:
      app.kubernetes.io/name: ackline
