# kubectl apply -k, after making the Secret and the schema's ConfigMap. ../README.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - statefulset.yaml
  - services.yaml
  - disruption-budget.yaml
images:
  # Add newName, with your registry.
  - name: ackline
    newTag: 0.2.0
configMapGenerator:
  - name: ackline-config
    files: [ackline.json]
    options:
      # Under a fixed name, an edit reaches the running pods, and needs only a reload.
      disableNameSuffixHash: true
