package admission

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/krm-harness/krm-harness/internal/workload"
)

// These are the common slips for which the API server refuses a workload. They are doubts
// and not refusals, since a parent overlay or Flux's substitution may yet mend them.

func (r *review) checkName() {
	// These kinds put their name in a label, some with a suffix of up to ten characters.
	const label, longest = validation.LabelValueMaxLength, validation.LabelValueMaxLength - len("-") - 10
	switch {
	case len(validation.IsDNS1123Subdomain(r.Name)) > 0:
		r.note(MayFail, "the API server refuses its name as it stands", "use at most 253 lower-case letters, digits, dashes and dots")
	case r.Kind == workload.Job && len(r.Name) > label, r.Kind == workload.CronJob && len(r.Name) > longest:
		r.note(MayFail, fmt.Sprintf("the API server refuses its name of %d characters", len(r.Name)),
			fmt.Sprintf("shorten a Job's name to %d characters, and a CronJob's to %d", label, longest))
	case r.Kind == workload.StatefulSet && len(r.Name) > longest:
		r.note(MayFail, fmt.Sprintf("its name has %d characters, "+
			"so its pods are refused unless the hash in their controller-revision-hash label happens to be short", len(r.Name)),
			fmt.Sprintf("shorten the name to %d characters", longest))
	}
}

func (r *review) checkTemplate() {
	refused := func(why, fix string) { r.note(MayFail, "the API server refuses it as it stands: "+why, fix) }
	spec := &r.pod.Spec
	switch restarts := spec.RestartPolicy == "" || spec.RestartPolicy == corev1.RestartPolicyAlways; {
	case r.Kind == workload.Pod:
	case r.Finishes() && restarts:
		refused("a Job's pod cannot always restart", "set restartPolicy to Never or OnFailure")
	case !r.Finishes() && (!restarts || spec.ActiveDeadlineSeconds != nil):
		refused("only a Job's pod may end", "remove restartPolicy and activeDeadlineSeconds")
	}
	var names []string
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		if len(validation.IsDNS1123Label(c.Name)) > 0 || slices.Contains(names, c.Name) {
			refused(fmt.Sprintf("the container name %q is invalid or used twice", c.Name),
				"give each container its own name, of lower-case letters, digits and dashes")
		}
		names = append(names, c.Name)
		if c.Image == "" {
			refused("container "+c.Name+" has no image", "set its image")
		}
		for _, mount := range c.VolumeMounts {
			// A StatefulSet's claim templates are volumes too, and a doubt of their own.
			if len(r.ClaimTemplates) == 0 && !slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }) {
				refused(fmt.Sprintf("container %s mounts %s, which is no volume of the pod", c.Name, mount.Name), "add the volume, or correct the name")
			}
		}
		if hasOnlyHugePages(c.Resources.Requests) {
			refused("container "+c.Name+" asks for huge pages, but for no CPU or memory", "request CPU or memory too")
		}
	}
}

func hasOnlyHugePages(requests corev1.ResourceList) bool {
	huge := false
	for name := range requests {
		if name == corev1.ResourceCPU || name == corev1.ResourceMemory {
			return false
		}
		huge = huge || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
	}
	return huge
}
