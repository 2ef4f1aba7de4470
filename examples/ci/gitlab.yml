# Add to .gitlab-ci.yml. The job needs no Docker, since a cluster does the work. Set these CI/CD variables:
# PATCHWALL_SERVER_URL, PATCHWALL_API_KEY (masked), and PATCHWALL_SOURCE, the git URL of your copy of Patchwall.
patchwall:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  before_script:
    - pip install --quiet "git+$PATCHWALL_SOURCE"
  script:
    - traces=$(mktemp -d) status=0
    # A merged-results pipeline runs on a merge with the target branch, whose newer commits are others' work.
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - >-
      patchwall verify --range "$base..$CI_COMMIT_SHA"
      --claim="$CI_MERGE_REQUEST_TITLE" --out "$traces" || status=$?
    - rm -rf patchwall-reports
    - patchwall report "$traces" --output patchwall-reports/report.xml
    - patchwall report "$traces" --output patchwall-reports/report.md
    - exit "$status"
  artifacts:
    when: always
    expose_as: Patchwall
    paths: [patchwall-reports/]
    reports:
      junit: patchwall-reports/report.xml
