# The sidecar reads this file. It is not an object to apply.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: krm-harness
spec:
  # With no discover section, only Applications that name the plugin use it.
  generate:
    # The image has no shell, so --argocd reads the parameters from the environment.
    command: [krm-harness]
    args: [render, --argocd, --config, qualification.yaml, base]
  parameters:
    static:
    - name: run-id
      title: Run id
      tooltip: Overrides metadata.name. Unless it equals the namespace, it gets a hash of that as a suffix.
    - name: namespace
      title: Namespace of the run
      tooltip: Overrides spec.namespace.
    - name: source-sha
      title: Commit under trial
      tooltip: Overrides spec.sourceSha. $ARGOCD_APP_REVISION stands for the commit that Argo CD renders.
    - name: images
      title: Images
      tooltip: Maps a repository in the base to a reference with a digest.
      collectionType: map
