# Whatever a parameter or a pull request says, a trial can only write to a namespace whose name starts with qual-.
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: trials
  namespace: argocd
spec:
  sourceRepos: [https://git.example/search/indexer.git]
  destinations:
  - {name: in-cluster, namespace: qual-*}
  clusterResourceWhitelist:
  - {group: "", kind: Namespace, name: qual-*}
  - {group: scheduling.k8s.io, kind: PriorityClass}
