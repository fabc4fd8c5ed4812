spec_version: 1
name: math
version: 0.1.0
type: space
runtime: fastapi
port: 7860
validation:
  reward:
    range:
    - 0.0
    - 1.2
    oracle_tolerance: 0.0
    floor_margin: 0.1
  resources:
    cpu: 1.0
    memory_mb: 1024
    disk_mb: 512
    episode_timeout_s: 300.0
  capabilities:
    verifier:
      kind: reward_channel
  types:
    tags:
    - text
    - token-efficiency
