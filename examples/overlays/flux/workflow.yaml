# A GitHub Actions workflow with one trial for each pull request: copy it to .github/workflows/qualify.yaml.
# It expects krm-harness, flux and kubectl on the runner's PATH, a login to the registry, and the commit's image there.
name: qualify
on:
  pull_request:
    types: [opened, reopened, synchronize, closed]
permissions:
  contents: read
concurrency: qualify-${{ github.event.number }}
env:
  # Two repositories both have a pull request 7, so the name has the repository's id too.
  RUN_ID: qual-${{ github.repository_id }}-${{ github.event.number }}
  SHA: ${{ github.event.pull_request.head.sha }}
defaults:
  run:
    working-directory: examples/overlays/flux
jobs:
  render:
    # A fork's code must not run where the cluster can be reached.
    if: github.event.action != 'closed' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: self-hosted
    steps:
    - uses: actions/checkout@v4
      with:
        ref: ${{ env.SHA }}
    - name: Render
      env:
        IMAGE: registry.example/search/indexer:${{ env.SHA }}
      run: |
        krm-harness render --config qualification.yaml \
          --set "metadata.name=$RUN_ID" --set "spec.namespace=$RUN_ID" --set "spec.sourceSha=$SHA" \
          --image "registry.example/search/indexer=$IMAGE" --resolve \
          --output "$RUNNER_TEMP/run" base
        cd "$RUNNER_TEMP"
        mkdir -p artifact/run artifact/tests
        cp run/pool.yaml artifact/run/
        cp run/acceptance.yaml artifact/tests/
        # Flux does not run an unchanged Job again, so each commit's tests have names of their own.
        echo "{resources: [acceptance.yaml], nameSuffix: '-${SHA:0:7}'}" > artifact/tests/kustomization.yaml
    - name: Push
      run: |
        flux push artifact "oci://registry.example/search/indexer-trial:$RUN_ID" --path "$RUNNER_TEMP/artifact" \
          --source "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --revision "sha1:$SHA"
    - name: Apply
      run: sed "s/RUN_ID/$RUN_ID/" trial.yaml | kubectl apply -f -
    - name: Wait
      run: |
        flux reconcile kustomization "$RUN_ID" --with-source --timeout 11m
        flux reconcile kustomization "$RUN_ID-tests" --timeout 11m
  delete:
    if: github.event.action == 'closed' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: self-hosted
    steps:
    - uses: actions/checkout@v4
    - name: Delete
      run: sed "s/RUN_ID/$RUN_ID/" trial.yaml | kubectl delete --ignore-not-found -f -
