# Values for the official Trino chart, version 1.45.0, which runs Trino 484. See docs/guides/deployment.md.
#
# Put your own settings in a second values file. Helm merges maps but replaces lists, so a list that you set
# there must repeat the entries that it has here.

# The values file of a release names that release's published image here.
image:
  repository: nearside-trino
  tag: "484"

# The chart has no such key. The templates in this file read it.
nearside:
  # The directory on each worker's host that holds the cache. Mount a local SSD there.
  hostPath: /var/cache/nearside
  # The content of the rules file. Changing it restarts no pod.
  rules: |
    {"rules": []}
  # The coordinator's persistent volume. An empty storageClassName selects the default class.
  stateVolume:
    size: 10Gi
    storageClassName: ""
  # The properties for each Nearside catalog and for the cache manager, which share one cache on each node.
  cacheProperties: |-
    fs.cache.directories=/var/cache/nearside
    fs.cache.max-sizes=${ENV:NEARSIDE_DISK_SIZE}
    nearside.memory-size=${ENV:NEARSIDE_MEMORY_SIZE}
    nearside.rules-file=/etc/nearside/rules.json
    nearside.state-directory=/var/lib/nearside/state

additionalConfigProperties:
  - cache-manager.config-files=/etc/trino/cache-manager-nearside.properties
  - metrics.jmx-object-names=nearside:*

# All nodes have the same catalog files and environment, so the sizes come from the annotations of each role.
env:
  - name: NEARSIDE_DISK_SIZE
    valueFrom:
      fieldRef:
        fieldPath: metadata.annotations['nearside-disk-size']
  - name: NEARSIDE_MEMORY_SIZE
    valueFrom:
      fieldRef:
        fieldPath: metadata.annotations['nearside-memory-size']

# The chart restarts pods when its own ConfigMaps change, so the rules have a separate one. The mount has no
# subPath, because Kubernetes never updates a subPath mount.
configMounts:
  - name: nearside-rules
    configMap: '{{ include "trino.fullname" . }}-nearside-rules'
    path: /etc/nearside

# This makes the coordinator's persistent volume writable by the image's user.
securityContext:
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch

coordinator:
  annotations:
    nearside-disk-size: 1GB
    nearside-memory-size: 1GB
  # The limit covers the heap, 1.1 times nearside-memory-size, and the JVM's own native memory.
  jvm:
    maxHeapSize: 8G
  resources:
    requests:
      memory: 12Gi
    limits:
      memory: 12Gi
  # Two coordinators must not use the state directory at the same time.
  deployment:
    strategy:
      type: Recreate
  additionalConfigFiles: &config-files
    cache-manager-nearside.properties: |
      cache-manager.name=nearside
      {{ .Values.nearside.cacheProperties }}
  additionalVolumes:
    - name: nearside-cache
      emptyDir: {}
    - name: nearside-state
      persistentVolumeClaim:
        claimName: '{{ include "trino.fullname" . }}-nearside-state'
  additionalVolumeMounts:
    - name: nearside-cache
      mountPath: /var/cache/nearside
    - name: nearside-state
      mountPath: /var/lib/nearside

worker:
  annotations:
    nearside-disk-size: 50GB
    nearside-memory-size: 4GB
  jvm:
    maxHeapSize: 8G
  resources:
    requests:
      memory: 16Gi
    limits:
      memory: 16Gi
  # Only one process can lock a cache directory. The anti-affinity keeps a new pod off a host until the
  # previous pod has terminated. A surge pod would therefore wait forever or start on a host with no cache.
  labels: &host-cache-label
    nearside-cache: host
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels: *host-cache-label
  deployment:
    strategy:
      type: RollingUpdate
      rollingUpdate:
        maxSurge: 0
        maxUnavailable: 1
  additionalConfigFiles: *config-files
  # The init container writes node.id to this file.
  additionalJVMConfig:
    - -XX:VMOptionsFile=/run/nearside/jvm.options
  additionalVolumes:
    - name: nearside-cache
      hostPath:
        path: "{{ .Values.nearside.hostPath }}/{{ .Release.Namespace }}/{{ .Release.Name }}"
        type: DirectoryOrCreate
    - name: nearside-options
      emptyDir: {}
  additionalVolumeMounts: &worker-mounts
    - name: nearside-cache
      mountPath: /var/cache/nearside
    - name: nearside-options
      mountPath: /run/nearside

initContainers:
  worker:
    # Kubernetes creates a hostPath directory for root, and does not apply fsGroup to it.
    # The worker's id is the name of its host, which has the cache. A node.id cannot contain a dot.
    - name: nearside-init
      image: '{{ include "trino.image" . }}'
      imagePullPolicy: "{{ .Values.image.pullPolicy }}"
      command:
        - /bin/bash
        - -euc
        - |
          chown {{ .Values.securityContext.runAsUser | int }} /var/cache/nearside
          echo "-Dnode.id=${HOST_NAME//./_}" >/run/nearside/jvm.options
      env:
        - name: HOST_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
      securityContext:
        runAsUser: 0
        runAsNonRoot: false
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
          add: [CHOWN]
      volumeMounts: *worker-mounts

# This needs the Prometheus operator. Its settings also apply to Nearside's ServiceMonitors below.
serviceMonitor:
  enabled: true

extraManifests:
  - |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: {{ include "trino.fullname" . }}-nearside-rules
      namespace: {{ .Release.Namespace }}
      labels: {{- include "trino.labels" . | nindent 4 }}
    data:
      rules.json: {{ toJson .Values.nearside.rules }}
  # The claim outlasts `helm uninstall`, as the workers' caches do.
  - |
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: {{ include "trino.fullname" . }}-nearside-state
      namespace: {{ .Release.Namespace }}
      labels: {{- include "trino.labels" . | nindent 4 }}
      annotations:
        helm.sh/resource-policy: keep
    spec:
      accessModes: [ReadWriteOnce]
      {{- with .Values.nearside.stateVolume.storageClassName }}
      storageClassName: {{ . }}
      {{- end }}
      resources:
        requests:
          storage: {{ .Values.nearside.stateVolume.size }}
  # The chart's ServiceMonitors cannot rename metrics without losing their authentication settings. These use
  # the same endpoints, keep only Nearside's metrics, and rename them as monitoring/prometheus.yml does.
  - |
    {{- $pattern := "JMX_nearside_NAME_(.+)_TYPE_Cache_ATTRIBUTE_(.+)" }}
    {{- range $role := list "coordinator" "worker" }}
    {{- $monitor := include "trino.roleConfig" (dict "block" $.Values.serviceMonitor "role" $role) | fromYaml }}
    {{- if $monitor.enabled }}
    {{- $arguments := dict "context" $ "role" $role "serviceMonitor" $monitor "jmx" (dict "exporter" dict) }}
    {{- $endpoint := include "trino.serviceMonitorEndpoints" $arguments | fromYamlArray | first }}
    ---
    apiVersion: {{ $monitor.apiVersion }}
    kind: ServiceMonitor
    metadata:
      name: {{ include "trino.fullname" $ }}-nearside-{{ $role }}
      namespace: {{ $.Release.Namespace }}
      labels: {{- merge (dict) $monitor.labels (include "trino.labels" $ | fromYaml) | toYaml | nindent 4 }}
    spec:
      selector:
        matchLabels:
          {{- include "trino.selectorLabels" $ | nindent 6 }}
          app.kubernetes.io/component: {{ $role }}
      endpoints:
        - {{- omit $endpoint "metricRelabelings" | toYaml | nindent 6 }}
          metricRelabelings:
            - {sourceLabels: [__name__], regex: "{{ $pattern }}", action: keep}
            - {sourceLabels: [__name__], regex: "{{ $pattern }}", targetLabel: catalog, replacement: $1}
            - {sourceLabels: [__name__], regex: "{{ $pattern }}", targetLabel: __name__, replacement: nearside_$2}
    {{- end }}
    {{- end }}
