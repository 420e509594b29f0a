package inventory

import "github.com/krm-harness/krm-harness/internal/manifest"

// These are fields that nearly every exported pod has, and that nothing reads. Declaring them
// changes only the speed: the decoder looks each other name up twice, and remembers it.

type unreadMeta struct {
	CreationTimestamp manifest.Unread `json:"creationTimestamp"`
	GenerateName      manifest.Unread `json:"generateName"`
	ResourceVersion   manifest.Unread `json:"resourceVersion"`
	UID               manifest.Unread `json:"uid"`
}

type unreadOwner struct {
	APIVersion         manifest.Unread `json:"apiVersion"`
	BlockOwnerDeletion manifest.Unread `json:"blockOwnerDeletion"`
	UID                manifest.Unread `json:"uid"`
}

type unreadSpec struct {
	DNSPolicy                     manifest.Unread `json:"dnsPolicy"`
	EnableServiceLinks            manifest.Unread `json:"enableServiceLinks"`
	PreemptionPolicy              manifest.Unread `json:"preemptionPolicy"`
	RestartPolicy                 manifest.Unread `json:"restartPolicy"`
	SchedulerName                 manifest.Unread `json:"schedulerName"`
	SecurityContext               manifest.Unread `json:"securityContext"`
	ServiceAccountName            manifest.Unread `json:"serviceAccountName"`
	TerminationGracePeriodSeconds manifest.Unread `json:"terminationGracePeriodSeconds"`
	Tolerations                   manifest.Unread `json:"tolerations"`
}

type unreadContainer struct {
	Env                      manifest.Unread `json:"env"`
	Image                    manifest.Unread `json:"image"`
	ImagePullPolicy          manifest.Unread `json:"imagePullPolicy"`
	TerminationMessagePath   manifest.Unread `json:"terminationMessagePath"`
	TerminationMessagePolicy manifest.Unread `json:"terminationMessagePolicy"`
	VolumeMounts             manifest.Unread `json:"volumeMounts"`
}

type unreadStatus struct {
	HostIP    manifest.Unread `json:"hostIP"`
	PodIP     manifest.Unread `json:"podIP"`
	QOSClass  manifest.Unread `json:"qosClass"`
	StartTime manifest.Unread `json:"startTime"`
}

type unreadContainerStatus struct {
	ContainerID  manifest.Unread `json:"containerID"`
	Image        manifest.Unread `json:"image"`
	ImageID      manifest.Unread `json:"imageID"`
	LastState    manifest.Unread `json:"lastState"`
	Ready        manifest.Unread `json:"ready"`
	RestartCount manifest.Unread `json:"restartCount"`
	Started      manifest.Unread `json:"started"`
	State        manifest.Unread `json:"state"`
}
