# A GitHub Actions workflow with one trial for each pull request: copy it to .github/workflows/trial.yaml.
# It expects krm-harness on the runner's PATH, a kubeconfig of the runner account in roles.yaml, and a login to the registry.
name: trial
on:
  pull_request:
    types: [opened, synchronize, reopened, closed]
permissions:
  contents: read
# The pushes of one pull request take turns.
concurrency: trial-${{ github.event.number }}
env:
  # Repositories that share a cluster each have a pull request 7.
  ID: pr-${{ github.repository_id }}-${{ github.event.number }}
  SHA: ${{ github.event.pull_request.head.sha }}
jobs:
  trial:
    # A fork's code must not meet the cluster's credentials.
    if: github.event.action != 'closed' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: self-hosted
    steps:
    - uses: actions/checkout@v4
      with:
        ref: ${{ github.event.pull_request.head.sha }}
    # Build and push registry.example/shop/web:$SHA here.
    - name: Try it
      run: |
        krm-harness run --id "$ID" --sha "$SHA" --keep --ttl 72h --output "$RUNNER_TEMP/trial" \
          --image "registry.example/shop/web=registry.example/shop/web:$SHA" examples/overlays/minimal/base
    - name: Show the report
      if: ${{ !cancelled() }}
      run: cat "$RUNNER_TEMP/trial/report.md" >> "$GITHUB_STEP_SUMMARY"
    # The manifests beside the reports hold the base's Secrets, so they are not uploaded.
    - uses: actions/upload-artifact@v4
      if: ${{ !cancelled() }}
      with:
        name: trial
        path: |
          ${{ runner.temp }}/trial/report.html
          ${{ runner.temp }}/trial/junit.xml
  cleanup:
    if: github.event.action == 'closed' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: self-hosted
    steps:
    - run: krm-harness cleanup "$ID"
