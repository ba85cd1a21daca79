# Examples, for a scrape job named mvecd. List this file under rule_files.
groups:
  - name: mvecd
    rules:
      - alert: MvecdDown
        expr: up{job="mvecd"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "mvecd on {{ $labels.instance }} does not answer"

      - alert: MvecdRestarting
        expr: changes(process_start_time_seconds{job="mvecd"}[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "mvecd on {{ $labels.instance }} keeps restarting"

      - alert: MvecdReloadFailed
        expr: mvecd_last_reload_failed == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The config on {{ $labels.instance }} has a mistake, and mvecd will not start with it"

      # Leave this out where there is no GPU, or set backend = cpu.
      - alert: MvecdOnTheCpu
        expr: mvecd_cpu_fallback == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "mvecd on {{ $labels.instance }} cannot use a GPU"

      - alert: MvecdGpuMemoryLow
        expr: mvecd_gpu_memory_used_bytes / mvecd_gpu_memory_size_bytes > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.engine }} on {{ $labels.instance }} is nearly full"

      - alert: MvecdStreamDown
        expr: sum without (state) (mvecd_stream_state{state=~"connecting|retrying|failed"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream }} gives no video"

      - alert: MvecdStreamFlapping
        expr: increase(mvecd_stream_reconnections_total[30m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream }} keeps losing its connection"

      - alert: MvecdStreamCrashing
        expr: increase(mvecd_stream_faults_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The video of {{ $labels.stream }} crashes or hangs its decoder"

      - alert: MvecdDroppingFrames
        expr: rate(mvecd_stream_dropped_frames_total[5m]) / rate(mvecd_stream_frames_total[5m]) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "mvecd cannot keep up with {{ $labels.stream }}"

      # A file waits for its subscribers, and that counts as latency: leave such streams out.
      - alert: MvecdFieldsLate
        expr: histogram_quantile(0.99, rate(mvecd_stream_latency_seconds_bucket[5m])) > 0.256
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The fields of {{ $labels.stream }} are late"

      - alert: MvecdFleetOutOfTouch
        expr: mvecd_fleet_in_touch == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "mvecd on {{ $labels.instance }} cannot reach its fleet"

      - alert: MvecdCamerasUnassigned
        expr: max by (job) (mvecd_fleet_unassigned_cameras and mvecd_fleet_in_touch == 1) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The fleet has no room for {{ $value }} cameras"
