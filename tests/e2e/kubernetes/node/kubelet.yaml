apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
# Nothing outside the private network namespace can connect.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
# Leave the machine alone.
protectKernelDefaults: true
oomScoreAdj: 0
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
volumePluginDir: /var/lib/kubelet/volumeplugins
failSwapOn: false
# No image can be pulled again, and a busy machine is no reason to evict a pod.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 1Mi}
# There is no DNS. An address spares every pod a warning.
resolvConf: ""
clusterDNS: [198.51.100.10]
