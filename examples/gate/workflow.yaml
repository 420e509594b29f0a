# A GitHub Actions workflow that proves each pull request against the cluster: copy it to .github/workflows/gate.yaml.
# It expects krm-harness, helm and gh on the runner's PATH, and the secret GATE_KUBECONFIG for the account in roles.yaml.
name: gate
on: pull_request
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: gate-${{ github.event.number }}
  cancel-in-progress: true
env:
  # The directory that Flux was bootstrapped with, or that holds Argo CD's root Application.
  CLUSTER: clusters/prod
jobs:
  prove:
    # A fork's pull request gets no secret.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: self-hosted
    steps:
    # This is the pull request merged into its base, and the first parent is that base.
    - uses: actions/checkout@v4
      with:
        fetch-depth: 2
    - name: Read the cluster
      env:
        GATE_KUBECONFIG: ${{ secrets.GATE_KUBECONFIG }}
      run: |
        (umask 077 && printenv GATE_KUBECONFIG > "$RUNNER_TEMP/kubeconfig")
        krm-harness export --for prove --kubeconfig "$RUNNER_TEMP/kubeconfig" --output "$RUNNER_TEMP/cluster"
    - name: Prove
      run: |
        git worktree add --force --detach "$RUNNER_TEMP/main" HEAD^1
        prove() {
          krm-harness prove --inventory "$RUNNER_TEMP/cluster" --fetch --baseline "$RUNNER_TEMP/main/$CLUSTER" "$@" "$CLUSTER"
        }
        prove --format markdown > "$RUNNER_TEMP/comment.md" || true
        prove --format github
    - name: Comment
      if: ${{ !cancelled() }}
      env:
        GH_TOKEN: ${{ github.token }}
        NUMBER: ${{ github.event.number }}
      run: |
        if [ -s "$RUNNER_TEMP/comment.md" ]; then
          gh pr comment "$NUMBER" --edit-last --create-if-none --body-file "$RUNNER_TEMP/comment.md"
        fi
