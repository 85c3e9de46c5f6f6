name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # The tests need root, Debian's packages, and the right to make namespaces and run container engines.
    container:
      image: rust:1.95-bookworm
      options: --privileged --init --cgroupns=host --volume /var/lib/docker
      env:
        # The usual socket leads to the runner's engine, which cannot see this container's files or ports.
        # In the job's own `env`, this would also redirect the `docker exec` that starts each step.
        DOCKER_HOST: unix:///run/nested-docker.sock
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - name: Prepare the tools
        run: |
          git config --global --add safe.directory "$PWD"
          rustup component add clippy rustfmt rust-src
          .ci/apt-install docker.io
      - name: Start a Docker engine
        run: |
          setsid --fork dockerd --host "$DOCKER_HOST" >/var/log/dockerd.log 2>&1
          timeout 60 sh -c 'until docker info >/dev/null 2>&1; do sleep 1; done' ||
            { cat /var/log/dockerd.log; exit 1; }
      - name: Run the checks
        run: .ci/run
        env:
          # The test cluster needs cgroup v1, and hosted runners have only v2.
          PYTEST_ADDOPTS: --deselect kubernetes/

  binaries:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    # Debian, because its archive has musl for both architectures.
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build for both architectures
        run: |
          rustup component add rust-src
          docker/build-static
          docker/build-static --tls
          docker/build-static --arch aarch64
          docker/build-static --arch aarch64 --tls
      - name: Check that the tag is the binary's version
        if: github.ref_type == 'tag'
        run: diff <(echo "${GITHUB_REF_NAME#v}") <(target/dist/drainit --version | cut -d' ' -f2)
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: target/dist/
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: [check, binaries]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - name: Check the sums
        working-directory: dist
        run: sha256sum --check SHA256SUMS
      - name: Publish the images VERSION and VERSION-tls
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          for variant in "" -tls; do
            image=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}$variant
            docker/build-image --arch x86_64 --binary "dist/drainit$variant" --tag "$image-amd64"
            docker/build-image --arch aarch64 --binary "dist/drainit$variant-aarch64" --tag "$image-arm64"
            docker push "$image-amd64"
            docker push "$image-arm64"
            docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
          done
      - name: Publish the binaries
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
