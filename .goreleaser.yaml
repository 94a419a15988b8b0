# Run this through scripts/release, which first writes the files under .tools/release and afterwards adds the MCP bundle.
version: 2
project_name: snail

builds:
  - main: ./cmd/snail
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    env: [CGO_ENABLED=0]
    # snail version reads the tag and the commit from what -buildvcs records.
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - name_template: "snail_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    formats: [tar.gz]
    format_overrides:
      - { goos: windows, formats: [zip] }
    builds_info: &anonymous { owner: root, group: root }
    files:
      - { src: README.md, info: *anonymous }
      - { src: CHANGELOG.md, info: *anonymous }
      - { src: hosts.example.yaml, info: *anonymous }
      - { src: docs, info: *anonymous }
      - { src: .tools/release/completions, dst: completions, info: *anonymous }
      - { src: .tools/release/THIRD_PARTY_NOTICES.txt, strip_parent: true, info: *anonymous }

snapshot:
  version_template: "{{ .Env.SNAIL_VERSION }}"

# scripts/release sums everything once the bundle exists, and .github/workflows/release.yml uploads it.
checksum:
  disable: true
changelog:
  disable: true
release:
  disable: true
