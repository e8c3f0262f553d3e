# Copy this to .github/workflows/gate.yml. As it stands, it runs in fitgate's own repository and
# gates the demo's model; the comments say what to change for yours.
name: Model gate

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"

      - name: Train the candidate
        # Yours: install your requirements, and run your training script.
        run: |
          python -m pip install ".[demo]"
          fitgate demo candidate

      # Yours: `uses: OWNER/fitgate@COMMIT`, for the repository that you took fitgate from.
      - uses: ./
        with:
          suite: candidate/gate.yaml
          extras: gx
