package admission

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/workload"
)

const app = "containers: [{name: app, image: 'app:1'}]"

func cluster(t *testing.T, exports ...string) *inventory.Inventory {
	t.Helper()
	all := strings.Join(append(exports, "{apiVersion: v1, kind: Node, metadata: {name: n1}}"), "\n---\n")
	inv, _, err := inventory.Load(t.Context(), []load.Source{{Path: "exports.yaml", Reader: strings.NewReader("---\n" + all)}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return inv
}

func serve(t *testing.T, inv *inventory.Inventory, manifests ...string) (*Server, []*workload.Workload) {
	t.Helper()
	objects := Applied(parse(t, manifests...), "")
	workloads, findings := Read(objects, inv)
	s, more := New(objects, inv)
	if len(findings)+len(more) > 0 {
		t.Fatal(findings, more)
	}
	return s, workloads
}

// expect wants no note but assumptions for "", and otherwise one that starts with an effect and has the words after it.
func expect(t *testing.T, name string, notes []Note, want string) {
	t.Helper()
	var got []string
	for _, note := range notes {
		if note.Effect != Assumed {
			got = append(got, [...]string{"refused", "may fail", "may differ"}[note.Effect]+": "+note.Message)
		}
	}
	effect, words, _ := strings.Cut(want, ": ")
	if want == "" && got != nil || want != "" && (len(got) != 1 || !strings.HasPrefix(got[0], effect) || !strings.Contains(got[0], words)) {
		t.Errorf("%s: got %q, want %q", name, got, want)
	}
}

func TestAPodIsJudgedAsTheClustersReleaseDoes(t *testing.T) {
	const restricted = "{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {pod-security.kubernetes.io/enforce: restricted}}}"
	const rootInside = "hostUsers: false, containers: [{name: app, image: a, securityContext: {allowPrivilegeEscalation: false, " +
		"capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}}]"
	const tooLittle = "resources: {requests: {cpu: 1}}, containers: [{name: app, image: a, resources: {requests: {cpu: 2}}}]"
	const device = "containers: [{name: app, image: a, resources: {limits: {example.com/gpu: 1}}}]"
	const variable = "containers: [{name: app, image: a, env: [{name: 'a:b'}]}]"
	for _, c := range []struct{ version, pod, want string }{
		{"1.34", rootInside, "refused: runAsNonRoot"},
		{"1.35", rootInside, ""},
		{"1.33", tooLittle, ""},
		{"1.34", tooLittle, "refused: less than its containers'"},
		{"1.34", device, ""},
		{"1.36", device, "may differ: DRA"},
		{"1.30", variable, "may fail: env[0].name"},
		{"1.34", variable, ""},
	} {
		inv := cluster(t)
		if c.pod == rootInside {
			inv = cluster(t, restricted)
		}
		if err := inv.SetVersion(c.version); err != nil {
			t.Fatal(err)
		}
		s, workloads := serve(t, inv, controller(workload.Deployment, "", c.pod))
		_, notes := s.Admit(workloads[0])
		expect(t, c.version+" "+c.pod, notes, c.want)
		untested := func(n Note) bool { return strings.HasPrefix(n.Message, "Kubernetes "+c.version) }
		if slices.ContainsFunc(s.Notes(workloads), untested) != (c.version > "1.34") {
			t.Errorf("%s: got the notes %v", c.version, s.Notes(workloads))
		}
	}
}

func TestAFailedExportCountsOnlyIfItCouldMatter(t *testing.T) {
	const claim = app + ", volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]"
	for _, c := range []struct{ kind, pod, want string }{
		{"ResourceQuota", app, "may fail: ResourceQuota"},
		{"Namespace", app, "may fail: Namespace"},
		{"PersistentVolume", app, ""},
		{"PersistentVolume", claim, "may differ: PersistentVolume"},
		{"CSIStorageCapacity", claim, ""},
		{"RuntimeClass", app, ""},
	} {
		inv := cluster(t)
		inv.NoteFailed(c.kind)
		s, workloads := serve(t, inv, controller(workload.Deployment, "", c.pod))
		expect(t, c.kind, s.Notes(workloads), c.want)
	}
}

func TestAFailedExportOfWorkloadsPutsAnUpgradeInDoubt(t *testing.T) {
	inv := cluster(t)
	inv.NoteFailed("Deployment")
	s, workloads := serve(t, inv, controller(workload.Deployment, "", app), controller(workload.DaemonSet, "", app))
	expect(t, "a Deployment", s.Changes(workloads[0]), "may fail: immutable")
	expect(t, "a DaemonSet", s.Changes(workloads[1]), "")
}

func TestAClaimMayBeHeldOnANodeThatWasLeftOut(t *testing.T) {
	inv := cluster(t, claim("c", "1Gi", ""), "{apiVersion: krm-harness.dev/v1alpha1, kind: Inventory, metadata: {name: i}, "+
		"spec: {selector: pool=a, pods: [{namespace: default, omitted: true}], whole: true}}")
	for name, want := range map[string]string{"c": "may fail: may hold claim c", "new": ""} {
		s, workloads := serve(t, inv, controller(workload.Deployment, "",
			app+", volumes: [{name: v, persistentVolumeClaim: {claimName: "+name+"}}]"))
		_, notes := s.Admit(workloads[0])
		expect(t, name, notes, want)
	}
}

func claim(name, size, more string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, spec: {accessModes: [ReadWriteOnce], "+
		"resources: {requests: {storage: %s}}, %s}, status: {phase: Bound}}", name, size, more)
}

const diskClass = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk, " +
	"annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}}"

func TestObjectsAreHeldToQuotas(t *testing.T) {
	const (
		nodePorts = "{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {type: NodePort, ports: [{port: 1}, {port: 2}]}}"
		account   = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}"
		templates = "replicas: 2, volumeClaimTemplates: [{metadata: {name: d}, spec: {resources: {requests: {storage: 1Gi}}}}]"
	)
	plain, set := controller(workload.Deployment, "", app), controller(workload.StatefulSet, templates, app)
	mounts := controller(workload.Deployment, "", app+", volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]")
	for _, c := range []struct {
		name, hard, used   string
		manifests, exports []string
		running            bool
		want               string
	}{
		{name: "node ports", hard: "services.nodeports: 1", manifests: []string{plain, nodePorts}, want: "may fail: 2 of services.nodeports"},
		{name: "node ports that are there", hard: "services.nodeports: 2", used: "services.nodeports: 2", running: true,
			manifests: []string{plain, nodePorts}},
		{name: "a mounted claim", hard: "requests.storage: 1Gi", manifests: []string{mounts, claim("c", "2Gi", "")}, want: "refused: 2Gi"},
		{name: "an idle claim", hard: "requests.storage: 1Gi", manifests: []string{plain, claim("c", "2Gi", "")}, want: "may fail: 2Gi"},
		{name: "the default class", hard: "disk.storageclass.storage.k8s.io/requests.storage: 1Gi", manifests: []string{set},
			exports: []string{diskClass}, want: "refused: 2Gi"},
		{name: "claims that outlived their set", hard: "persistentvolumeclaims: 2", used: "persistentvolumeclaims: 2", manifests: []string{set},
			exports: []string{claim("d-w-0", "1Gi", ""), claim("d-w-1", "1Gi", "")}},
		{name: "another's claims", hard: "persistentvolumeclaims: 2", manifests: []string{set},
			exports: []string{claim("other", "1Gi", "")}, want: "may fail: 1 in use"},
		{name: "the default account", hard: "count/serviceaccounts: 1", manifests: []string{plain, account}, want: "may fail: 1 in use"},
		{name: "a second revision", hard: "count/replicasets.apps: 1", manifests: []string{plain}, want: "refused: needs 2"},
	} {
		quota := fmt.Sprintf("{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {%s}}, status: {used: {%s}}}", c.hard,
			c.used)
		s, workloads := serve(t, cluster(t, append(c.exports, quota)...), c.manifests...)
		expect(t, c.name, s.Counts([]Planned{{Workload: workloads[0], Pods: workloads[0].Replicas, Rolls: true, Running: c.running}}), c.want)
	}
}

func TestARunningPodHasTheTemplateOnlyIfTheInventoryShowsIt(t *testing.T) {
	const defaulted = "dnsPolicy: ClusterFirst, securityContext: {}, containers: [{name: app, image: 'app:1', imagePullPolicy: IfNotPresent}]"
	const secret = "containers: [{name: app, image: 'app:1', env: [{name: DB, value: 'db://u:***@h'}]}]"
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: p, ownerReferences: [{kind: ReplicaSet, name: w-1}]}, spec: {" + app + "}}"
	updating := func(w string) string {
		return strings.TrimSuffix(w, "}") + ", status: {replicas: 2, updatedReplicas: 1}}"
	}
	running, other := controller(workload.Deployment, "", defaulted), controller(workload.Deployment, "", "containers: [{name: b}]")
	oldSet := updating(strings.Replace(controller("ReplicaSet", "", app), "{name: w}", "{name: w-1}", 1))
	for _, c := range []struct {
		name        string
		exports     []string
		same, known bool
	}{
		{"only defaults differ", []string{running}, true, true},
		{"another template", []string{other}, false, true},
		{"only pods", nil, false, false},
		{"a hidden password", []string{controller(workload.Deployment, "", secret)}, false, false},
		{"an unfinished rollout", []string{updating(running)}, false, false},
		{"a rollback", []string{updating(other), oldSet}, true, true},
	} {
		inv := cluster(t, append(c.exports, pod)...)
		s, workloads := serve(t, inv, controller(workload.Deployment, "", app))
		if same, known := s.HasTemplate(workloads[0], inv.Pods[0]); same != c.same || known != c.known {
			t.Errorf("%s: got same %t and known %t", c.name, same, known)
		}
	}
}

func TestImmutableFieldsAreRefused(t *testing.T) {
	set := func(size string) string {
		return controller(workload.StatefulSet, "volumeClaimTemplates: [{metadata: {name: d}, spec: {resources: {requests: {storage: "+
			""+size+"}}}}]", app)
	}
	web, job := controller(workload.Deployment, "", app), controller(workload.Job, "", app)
	newJob := strings.Replace(job, "app:1", "app:2", 1)
	for _, c := range []struct{ name, running, next, want string }{
		{"an image", web, strings.Replace(web, "app:1", "app:2", 1), ""},
		{"a selector", web, strings.ReplaceAll(web, "app: w", "app: x"), "refused: spec.selector"},
		{"a size respelt", set("1Gi"), set("1024Mi"), ""},
		{"a claim template", set("1Gi"), set("2Gi"), "refused: volumeClaimTemplates"},
		{"the same Job", job, job, ""},
		{"a Job's template", job, newJob, "refused: spec.template"},
		{"a hook", job, strings.Replace(newJob, "{name: w}", "{name: w, annotations: {helm.sh/hook: pre-upgrade}}", 1), ""},
		{"a claim as it was", claim("c", "1Gi", "storageClassName: disk"), claim("c", "1Gi", ""), ""},
		{"a claim's class", claim("c", "1Gi", "storageClassName: disk"), claim("c", "1Gi", "storageClassName: fast"),
			"refused: storageClassName"},
		{"a smaller claim", claim("c", "2Gi", ""), claim("c", "1Gi", ""), "refused: shrink"},
		{"a larger claim", claim("c", "1Gi", "storageClassName: disk"), claim("c", "2Gi", ""), "refused: allows expansion"},
	} {
		s, workloads := serve(t, cluster(t, c.running, diskClass), c.next)
		notes := s.ClaimChanges()
		for _, w := range workloads {
			notes = append(notes, s.Changes(w)...)
		}
		expect(t, c.name, notes, c.want)
	}
}
