# Pushing the tag vVERSION publishes the wheel, the image and the chart.
# The repository's variable REGISTRY names an OCI registry that takes the workflow's own token, and the Python
# package index must trust this workflow in the environment `release`.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - name: The tag is the project's version
        run: grep --fixed-strings --line-regexp "version = \"${GITHUB_REF_NAME#v}\"" pyproject.toml
      - run: make lint test test-packaging test-deploy

  wheel:
    needs: check
    runs-on: ubuntu-latest
    environment: release
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
      - run: pipx run build
      - uses: pypa/gh-action-pypi-publish@release/v1

  image-and-chart:
    needs: check
    runs-on: ubuntu-latest
    environment: release
    permissions:
      contents: read
      packages: write
    env:
      REGISTRY: ${{ vars.REGISTRY }}
      TOKEN: ${{ secrets.GITHUB_TOKEN }}
    steps:
      - uses: actions/checkout@v4
      - name: Name the image
        run: |
          echo "PLACE=${REGISTRY:?}/${GITHUB_REPOSITORY_OWNER,,}" >> "$GITHUB_ENV"
          echo "VERSION=${GITHUB_REF_NAME#v}" >> "$GITHUB_ENV"
      - name: Publish the image
        run: |
          docker build --tag "$PLACE/hearth:$VERSION" .
          docker login --username "$GITHUB_ACTOR" --password-stdin "$REGISTRY" <<< "$TOKEN"
          docker push "$PLACE/hearth:$VERSION"
      - name: Publish the chart, with that image as its default
        run: |
          yq --inplace '.image.repository = strenv(PLACE) + "/hearth"' charts/hearth/values.yaml
          helm package charts/hearth
          helm registry login --username "$GITHUB_ACTOR" --password-stdin "$REGISTRY" <<< "$TOKEN"
          helm push "hearth-$VERSION.tgz" "oci://$PLACE/charts"
