package live

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/remotecommand"
	utilexec "k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/krm-harness/krm-harness/internal/check/podenv"
	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/refs"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// prober reads variables from the running containers of one folder's pods.
type prober struct {
	*exporter
	// pods are by namespace and name, since a list may start again.
	pods map[string]*corev1.Pod
	// entries has the Secrets and ConfigMaps by kind, namespace and name, and listed which kinds are whole.
	entries map[[3]string]map[string]string
	listed  map[string]bool
	secrets redact.Secrets
	// written has each Secret's metadata, and current the pods that know no earlier value of one, by namespace and name.
	written map[[2]string]*refs.Secret
	current map[[2]string]bool
}

func newProber(e *exporter) *prober {
	return &prober{
		exporter: e, pods: map[string]*corev1.Pod{}, entries: map[[3]string]map[string]string{}, listed: map[string]bool{},
		written: map[[2]string]*refs.Secret{}, current: map[[2]string]bool{},
	}
}

// withheld returns what stands in for a program's output in a pod or an event, or "" if its secrets can be hidden.
func (p *prober) withheld(item *unstructured.Unstructured) string {
	about, _, _ := unstructured.NestedStringMap(item.Object, "involvedObject")
	switch pod := [2]string{item.GetNamespace(), cmp.Or(about["name"], item.GetName())}; {
	case !p.listed["Secret"]:
		return redact.Withheld
	case cmp.Or(about["kind"], item.GetKind()) == "Pod" && !p.current[pod]:
		return redact.Outdated
	}
	return ""
}

// observe sees each object before it is redacted, to learn what the export must not write down.
func (p *prober) observe(item *unstructured.Unstructured) {
	if p.redacted {
		p.secrets.Public(item.GetName(), item.GetNamespace())
	}
	if item.GetAPIVersion() != "v1" {
		return
	}
	name := [2]string{item.GetNamespace(), item.GetName()}
	if p.redacted && item.GetKind() == "Secret" {
		p.secrets.AddSecret(item.Object)
		data, _, _ := unstructured.NestedStringMap(item.Object, "data")
		p.written[name] = &refs.Secret{Keys: slices.Collect(maps.Keys(data)), ObjectMeta: metav1.ObjectMeta{
			CreationTimestamp: item.GetCreationTimestamp(), ResourceVersion: item.GetResourceVersion(), ManagedFields: item.GetManagedFields(),
		}}
	}
	probing := len(p.options.Env) > 0
	if !probing && (!p.redacted || item.GetKind() != "Pod") {
		return
	}
	switch item.GetKind() {
	case "Pod":
		pod := &corev1.Pod{}
		if k8sruntime.DefaultUnstructuredConverter.FromUnstructured(item.Object, pod) != nil {
			return
		}
		p.current[name] = !refs.Outdated(pod, func(secret string) *refs.Secret { return p.written[[2]string{pod.Namespace, secret}] })
		if probing && pod.DeletionTimestamp == nil {
			p.pods[pod.Namespace+"/"+pod.Name] = pod
		}
	case "ConfigMap", "Secret":
		entries, _, _ := unstructured.NestedStringMap(item.Object, "data")
		for key, value := range entries {
			if item.GetKind() == "Secret" {
				entries[key] = redact.Decode(value)
			}
		}
		p.entries[[3]string{item.GetKind(), item.GetNamespace(), item.GetName()}] = entries
	}
}

func (p *prober) run(ctx context.Context, f folder) error {
	const atOnce = 8
	var probes []*snapshot.Probe
	var pods []*corev1.Pod
	var running errgroup.Group
	running.SetLimit(atOnce)
	for _, name := range slices.Sorted(maps.Keys(p.pods)) {
		pod := p.pods[name]
		for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if container.State.Running == nil {
				continue
			}
			probe := &snapshot.Probe{Namespace: pod.Namespace, Pod: pod.Name, UID: string(pod.UID), Container: container.Name}
			probes, pods = append(probes, probe), append(pods, pod)
			running.Go(func() error {
				p.read(ctx, probe)
				return ctx.Err()
			})
		}
	}
	if err := running.Wait(); err != nil || len(probes) == 0 {
		return err
	}
	for i, probe := range probes {
		p.concealValues(probe, pods[i])
		if probe.Error != "" {
			p.result.Failures = append(p.result.Failures,
				fmt.Sprintf("variables of pod %s/%s, container %s: %s", probe.Namespace, probe.Pod, probe.Container, probe.Error))
		}
	}
	return p.store.write(path.Join(f.path, snapshot.ProbesFile), func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(probes)
	})
}

func (p *prober) read(ctx context.Context, probe *snapshot.Probe) {
	values := map[string]*string{}
	for _, name := range p.options.Env {
		value, err := p.printenv(ctx, probe, name)
		if err != nil {
			probe.Error = describeError(err)
			return
		}
		values[name] = value
	}
	probe.Values = values
}

// printenv asks for one variable, so that no other leaves the container. It
// needs no shell. The result is nil for a variable that is unset.
func (p *prober) printenv(ctx context.Context, probe *snapshot.Probe, name string) (*string, error) {
	if p.Config.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, p.Config.Timeout)
		defer cancel()
	}
	executor, err := p.executor(p.client.Post().AbsPath("/api/v1/namespaces", probe.Namespace, "pods", probe.Pod, "exec").
		Param("container", probe.Container).Param("command", "printenv").Param("command", name).
		Param("stdout", "true").Param("stderr", "true").URL())
	if err != nil {
		return nil, err
	}
	var stdout, stderr boundedBuffer
	err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: &stdout, Stderr: &stderr})
	if exit, ok := errors.AsType[utilexec.CodeExitError](err); ok && exit.Code == 1 && len(stdout)+len(stderr) == 0 {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// printenv ends even an empty value with a newline, so without one the stream was cut.
	value, whole := strings.CutSuffix(string(stdout), "\n")
	if !whole {
		return nil, errors.New("printenv's output was cut short")
	}
	return &value, nil
}

// executor speaks WebSocket, and SPDY where a server or a proxy refuses that, as kubectl does.
func (p *prober) executor(location *url.URL) (remotecommand.Executor, error) {
	modern, err := remotecommand.NewWebSocketExecutor(p.Config, http.MethodGet, location.String())
	if err != nil {
		return nil, err
	}
	legacy, err := remotecommand.NewSPDYExecutor(p.Config, http.MethodPost, location)
	if err != nil {
		return nil, err
	}
	return remotecommand.NewFallbackExecutor(modern, legacy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
}

// boundedBuffer drops what no variable could hold.
type boundedBuffer []byte

func (b *boundedBuffer) Write(data []byte) (int, error) {
	const longest = 256 << 10
	*b = append(*b, data[:min(len(data), longest-len(*b))]...)
	return len(data), nil
}

// concealValues replaces the values that come, or may come, from a Secret.
func (p *prober) concealValues(probe *snapshot.Probe, pod *corev1.Pod) {
	container := podenv.Container(pod, probe.Container)
	if container == nil {
		probe.Values = nil
		return
	}
	takesSecrets := slices.ContainsFunc(container.EnvFrom, func(source corev1.EnvFromSource) bool { return source.SecretRef != nil })
	for name, value := range probe.Values {
		declared := podenv.Resolve(pod, container, name, func(kind, source string) (map[string]string, bool) {
			return p.entries[[3]string{kind, pod.Namespace, source}], p.listed[kind]
		})
		// A value that the spec does not explain may be from a key that its Secret has since lost.
		unexplained := takesSecrets && value != nil && !declared.Set
		switch {
		case value == nil || *value == "":
		case unexplained, declared.Secret && p.redacted:
			*value = redact.Marker
		case p.redacted:
			*value = p.secrets.Hide(*value)
		}
	}
}
