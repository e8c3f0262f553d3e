name: fitgate
description: Pass or fail a candidate model, write the job summary and keep the report.
branding: {icon: check-square, color: blue}

inputs:
  suite:
    description: The suite file.
    default: gate.yaml
  since:
    description: An earlier result file, to show what changed. Left out if the file is absent.
    default: ""
  strict:
    description: Make warnings fail.
    default: "false"
  install:
    description: Install this version of fitgate with pip. Set it to false if the job already has it.
    default: "true"
  extras:
    description: Extras to install, such as gx.
    default: ""
  artifact:
    description: The name under which the reports are kept. It must be unique in the run.
    default: fitgate-report

outputs:
  verdict:
    description: pass, fail or error.
    value: ${{ steps.judge.outputs.verdict }}
  folder:
    description: The folder with result.json, report.html, report.md and junit.xml.
    value: ${{ steps.judge.outputs.folder }}

runs:
  using: composite
  # Inputs reach the scripts as variables, so that none is ever read as a command.
  steps:
    - name: Install fitgate
      if: inputs.install == 'true'
      shell: bash
      env:
        EXTRAS: ${{ inputs.extras }}
      run: python -m pip install --quiet "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"

    - name: Judge the suite
      id: judge
      shell: bash
      env:
        SUITE: ${{ inputs.suite }}
        SINCE: ${{ inputs.since }}
        STRICT: ${{ inputs.strict }}
      run: |
        folder=$(mktemp -d "$RUNNER_TEMP/fitgate.XXXXXX")
        options=(--json "$folder/result.json" --html "$folder/report.html")
        options+=(--markdown "$folder/report.md" --junit "$folder/junit.xml")
        if [ -f "$SINCE" ]; then options+=(--since "$SINCE"); fi
        if [ "$STRICT" = true ]; then options+=(--strict); fi
        # A column's name in the log must not act as a workflow command.
        token=$(python -c 'import secrets; print(secrets.token_hex(16))')
        echo "::stop-commands::$token"
        code=0
        fitgate run "${options[@]}" -- "$SUITE" || code=$?
        echo "::$token::"
        if [ -f "$folder/report.md" ]; then cat "$folder/report.md" >> "$GITHUB_STEP_SUMMARY"; fi
        case $code in 0) verdict=pass ;; 1) verdict=fail ;; *) verdict=error ;; esac
        printf 'verdict=%s\nfolder=%s\n' "$verdict" "$folder" >> "$GITHUB_OUTPUT"
        exit "$code"

    - name: Keep the reports
      if: ${{ !cancelled() && steps.judge.outputs.folder != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.judge.outputs.folder }}
