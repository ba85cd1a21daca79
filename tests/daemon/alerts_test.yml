# Each case has something in trouble and something that is not, and lists all the alerts that then fire.
rule_files: [../../docs/prometheus/alerts.yml]

tests:
  - name: daemons
    interval: 1m
    input_series:
      - {series: 'up{job="mvecd", instance="dead"}', values: 0x20}
      - {series: 'up{job="mvecd", instance="blinking"}', values: 1x18 0 0}
      - {series: 'up{job="other", instance="foreign"}', values: 0x20}
      - {series: 'process_start_time_seconds{job="mvecd", instance="crashing"}', values: 1x4 2x4 3x4 4x5}
      - {series: 'process_start_time_seconds{job="mvecd", instance="upgraded"}', values: 1x9 2x10}
      - {series: 'mvecd_last_reload_failed{instance="forgotten"}', values: 1x20}
      - {series: 'mvecd_last_reload_failed{instance="mended"}', values: 1x14 0x5}
      - {series: 'mvecd_cpu_fallback{instance="driverless"}', values: 1x20}
      - {series: 'mvecd_cpu_fallback{instance="well"}', values: 0x20}
      - {series: 'mvecd_gpu_memory_used_bytes{engine="gpu0"}', values: 95x20}
      - {series: 'mvecd_gpu_memory_size_bytes{engine="gpu0"}', values: 100x20}
      - {series: 'mvecd_gpu_memory_used_bytes{engine="gpu1"}', values: 80x20}
      - {series: 'mvecd_gpu_memory_size_bytes{engine="gpu1"}', values: 100x20}
    promql_expr_test:
      - expr: sum by (alertname, instance, engine) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="MvecdDown", instance="dead"}', value: 1}
          - {labels: '{alertname="MvecdRestarting", instance="crashing"}', value: 1}
          - {labels: '{alertname="MvecdReloadFailed", instance="forgotten"}', value: 1}
          - {labels: '{alertname="MvecdOnTheCpu", instance="driverless"}', value: 1}
          - {labels: '{alertname="MvecdGpuMemoryLow", engine="gpu0"}', value: 1}

  - name: streams
    interval: 1m
    input_series:
      - {series: 'mvecd_stream_state{stream="away", state="connecting"}', values: 1x17 0x2}
      - {series: 'mvecd_stream_state{stream="away", state="retrying"}', values: 0x17 1x2}
      - {series: 'mvecd_stream_state{stream="rebooting", state="running"}', values: 1x17 0x2}
      - {series: 'mvecd_stream_state{stream="rebooting", state="retrying"}', values: 0x17 1x2}
      - {series: 'mvecd_stream_state{stream="tape", state="ended"}', values: 1x20}
      - {series: 'mvecd_stream_reconnections_total{stream="wireless"}', values: 0+1x20}
      - {series: 'mvecd_stream_reconnections_total{stream="wired"}', values: 40x9 41x10}
      - {series: 'mvecd_stream_faults_total{stream="poison"}', values: 0x9 1x10}
      - {series: 'mvecd_stream_faults_total{stream="wired"}', values: 0x20}
      - {series: 'mvecd_stream_frames_total{stream="heavy"}', values: 0+1800x20}
      - {series: 'mvecd_stream_dropped_frames_total{stream="heavy"}', values: 0+90x20}
      - {series: 'mvecd_stream_frames_total{stream="wired"}', values: 0+1800x20}
      - {series: 'mvecd_stream_dropped_frames_total{stream="wired"}', values: 0+1x20}
      - {series: 'mvecd_stream_frames_total{stream="away"}', values: 0x20}
      - {series: 'mvecd_stream_dropped_frames_total{stream="away"}', values: 0x20}
      - {series: 'mvecd_stream_latency_seconds_bucket{stream="heavy", le="0.256"}', values: 0+1700x20}
      - {series: 'mvecd_stream_latency_seconds_bucket{stream="heavy", le="0.512"}', values: 0+1800x20}
      - {series: 'mvecd_stream_latency_seconds_bucket{stream="heavy", le="+Inf"}', values: 0+1800x20}
      - {series: 'mvecd_stream_latency_seconds_bucket{stream="wired", le="0.256"}', values: 0+1799x20}
      - {series: 'mvecd_stream_latency_seconds_bucket{stream="wired", le="0.512"}', values: 0+1800x20}
      - {series: 'mvecd_stream_latency_seconds_bucket{stream="wired", le="+Inf"}', values: 0+1800x20}
    promql_expr_test:
      - expr: sum by (alertname, stream) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="MvecdStreamDown", stream="away"}', value: 1}
          - {labels: '{alertname="MvecdStreamFlapping", stream="wireless"}', value: 1}
          - {labels: '{alertname="MvecdStreamCrashing", stream="poison"}', value: 1}
          - {labels: '{alertname="MvecdDroppingFrames", stream="heavy"}', value: 1}
          - {labels: '{alertname="MvecdFieldsLate", stream="heavy"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'mvecd_fleet_in_touch{job="full", instance="a"}', values: 1x10}
      - {series: 'mvecd_fleet_unassigned_cameras{job="full", instance="a"}', values: 3x10}
      - {series: 'mvecd_fleet_in_touch{job="roomy", instance="b"}', values: 1x10}
      - {series: 'mvecd_fleet_unassigned_cameras{job="roomy", instance="b"}', values: 0x10}
      - {series: 'mvecd_fleet_in_touch{job="roomy", instance="away"}', values: 0x10}
      - {series: 'mvecd_fleet_unassigned_cameras{job="roomy", instance="away"}', values: 7x10}
    promql_expr_test:
      - expr: sum by (alertname, job, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="MvecdCamerasUnassigned", job="full"}', value: 1}
          - {labels: '{alertname="MvecdFleetOutOfTouch", job="roomy", instance="away"}', value: 1}
