# For your TLS proxy. It leads to the active side, or to none.
apiVersion: v1
kind: Service
metadata:
  name: ackline
spec:
  selector:
    app.kubernetes.io/name: ackline
  ports:
    - {name: http, port: 8080, targetPort: http}
---
# Names each side, whatever its role: ackline-0.ackline-sides and ackline-1.ackline-sides.
apiVersion: v1
kind: Service
metadata:
  name: ackline-sides
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: ackline
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
