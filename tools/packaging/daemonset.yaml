# Set the image and the server, and apply it in a namespace that allows privileged pods.
# It needs Kubernetes 1.30 or later, for appArmorProfile.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: jitprof
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: jitprof
  template:
    metadata:
      labels:
        app.kubernetes.io/name: jitprof
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: jitprof
          image: jitprof.invalid/jitprof:0.1.0
          args:
            - agent
            - --all
            - --otlp=http://otel-collector:4318 # or --push=http://pyroscope:4040
            - --metrics=[$(POD_IP)]:9464
            - --spool=/var/lib/jitprof/spool
            - --label=host=$(NODE_NAME)
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          # With the key JITPROF_TOKEN or JITPROF_BASIC_AUTH.
          envFrom:
            - secretRef:
                name: jitprof
                optional: true
          ports:
            - name: metrics
              containerPort: 9464
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            initialDelaySeconds: 30
            periodSeconds: 30
            timeoutSeconds: 10
          readinessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 10
          resources:
            requests:
              cpu: 20m
              memory: 128Mi
            limits:
              memory: 1Gi
          securityContext:
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # SYS_RESOURCE is for Linux 5.10, which counts BPF maps as locked memory.
              add: [BPF, PERFMON, SYS_ADMIN, SYS_PTRACE, DAC_READ_SEARCH, SYSLOG, IPC_LOCK, SYS_RESOURCE]
            seccompProfile:
              type: RuntimeDefault
            # The default profiles keep a container from reading other processes.
            appArmorProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
          volumeMounts:
            - name: state
              mountPath: /var/lib/jitprof
            # Only the names of these links are read. The logs that they lead to are not mounted.
            - name: container-names
              mountPath: /var/log/containers
              readOnly: true
      volumes:
        - name: container-names
          hostPath:
            path: /var/log/containers
        - name: state
          hostPath:
            path: /var/lib/jitprof
            type: DirectoryOrCreate
