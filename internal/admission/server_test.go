package admission

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/admission/note"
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
func expect(t *testing.T, name string, notes note.List, want string) {
	t.Helper()
	var got []string
	for _, n := range notes {
		if n.Effect != note.Assumed {
			got = append(got, [...]string{"refused", "may fail", "may differ", "may ease"}[n.Effect]+": "+n.Message)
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
		inv, err := inv.WithVersion(c.version)
		if err != nil {
			t.Fatal(err)
		}
		s, workloads := serve(t, inv, controller(workload.Deployment, "", c.pod))
		_, notes := s.Admit(workloads[0])
		expect(t, c.version+" "+c.pod, notes, c.want)
		untested := func(n note.Note) bool { return strings.HasPrefix(n.Message, "Kubernetes "+c.version) }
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
		inv.Failed = []string{c.kind}
		s, workloads := serve(t, inv, controller(workload.Deployment, "", c.pod))
		expect(t, c.kind, s.Notes(workloads), c.want)
	}
}

func TestAFailedExportOfWorkloadsPutsAnUpgradeInDoubt(t *testing.T) {
	inv := cluster(t)
	inv.Failed = []string{"Deployment"}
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
		{name: "more node ports than are there", hard: "services.nodeports: 1", used: "services.nodeports: 1", running: true,
			manifests: []string{plain, nodePorts}, want: "may fail: 2 of services.nodeports"},
		{name: "a mounted claim", hard: "requests.storage: 1Gi", manifests: []string{mounts, claim("c", "2Gi", "")}, want: "refused: 2Gi"},
		{name: "an idle claim", hard: "requests.storage: 1Gi", manifests: []string{plain, claim("c", "2Gi", "")}, want: "may fail: 2Gi"},
		{name: "the default class", hard: "disk.storageclass.storage.k8s.io/requests.storage: 1Gi", manifests: []string{set},
			exports: []string{diskClass}, want: "refused: 2Gi"},
		{name: "claims that outlived their set", hard: "persistentvolumeclaims: 2", used: "persistentvolumeclaims: 2", manifests: []string{set},
			exports: []string{claim("d-w-0", "1Gi", ""), claim("d-w-1", "1Gi", "")}},
		{name: "another's claims", hard: "persistentvolumeclaims: 2", manifests: []string{set},
			exports: []string{claim("other", "1Gi", "")}, want: "may fail: 1 in use"},
		{name: "the default account", hard: "count/serviceaccounts: 1", manifests: []string{plain, account}, want: "may fail: 1 in use"},
		{name: "a second revision", hard: "count/replicasets.apps: 1", manifests: []string{plain}, want: "refused: need 2"},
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
	const priority = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: p}, value: "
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
		{"the same class", web, diskClass, ""},
		{"a class's binding", web, strings.TrimSuffix(diskClass, "}") + ", volumeBindingMode: WaitForFirstConsumer}",
			"refused: volumeBindingMode"},
		{"the same priority", priority + "1}", priority + "1, description: new}", ""},
		{"a priority", priority + "1}", priority + "2}", "refused: value"},
		{"a smaller claim", claim("c", "2Gi", ""), claim("c", "1Gi", ""), "refused: shrink"},
		{"a larger claim", claim("c", "1Gi", "storageClassName: disk"), claim("c", "2Gi", ""), "refused: allows expansion"},
	} {
		s, workloads := serve(t, cluster(t, c.running, diskClass), c.next)
		notes := s.ObjectChanges()
		for _, w := range workloads {
			notes = append(notes, s.Changes(w)...)
		}
		expect(t, c.name, notes, c.want)
	}
}

func TestAnObjectThatIsTakenToExistIsAnAssumption(t *testing.T) {
	const quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {services: 1}}, status: {used: {services: 1}}}"
	s, workloads := serve(t, cluster(t, quota), controller(workload.Deployment, "", app),
		"{apiVersion: v1, kind: Service, metadata: {name: s}}")
	notes := s.Counts([]Planned{{Workload: workloads[0], Pods: 1, Running: true}})
	if len(notes) != 1 || notes[0].Effect != note.Assumed || !strings.Contains(notes[0].Message, "services") {
		t.Errorf("got %v", notes)
	}
}

func TestANewClaimIsHeldToLimitRangesAndToItsUse(t *testing.T) {
	const (
		limits = "{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: " +
			"[{type: PersistentVolumeClaim, min: {storage: 2Gi}, max: {storage: 4Gi}}]}}"
		ebs    = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: ebs}, provisioner: ebs.csi.aws.com}"
		small  = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
		volume = "volumes: [{name: v, persistentVolumeClaim: {claimName: c}}], containers: [{name: app, image: a, "
	)
	mounts := controller(workload.Deployment, "", volume+"volumeMounts: [{name: v, mountPath: /v}]}]")
	device := controller(workload.Deployment, "", volume+"volumeDevices: [{name: v, devicePath: /v}]}]")
	set := controller(workload.StatefulSet, "volumeClaimTemplates: [{metadata: {name: d}, "+small+"}]", app)
	ephemeral := controller(workload.Deployment, "", app+", volumes: [{name: v, ephemeral: {volumeClaimTemplate: {"+small+"}}}]")
	shared := func(class string) string {
		return strings.Replace(claim("c", "2Gi", "storageClassName: "+class), "ReadWriteOnce", "ReadWriteMany", 1)
	}
	for _, c := range []struct {
		name               string
		manifests, exports []string
		want               string
	}{
		{name: "within the range", manifests: []string{mounts, claim("c", "4Gi", "")}},
		{name: "too large", manifests: []string{mounts, claim("c", "5Gi", "")}, want: "refused: above the maximum of 4Gi"},
		{name: "not mounted", manifests: []string{controller(workload.Deployment, "", app), claim("c", "5Gi", "")}, want: "may fail: maximum"},
		{name: "there already", manifests: []string{mounts, claim("c", "5Gi", "")}, exports: []string{claim("c", "5Gi", "")}},
		{name: "a template", manifests: []string{set}, want: "refused: below the minimum of 2Gi"},
		{name: "a template whose claims are there", manifests: []string{set}, exports: []string{claim("d-w-0", "1Gi", "")}},
		{name: "an ephemeral volume", manifests: []string{ephemeral}, want: "refused: below the minimum"},
		{name: "a device as a device", manifests: []string{device, claim("c", "2Gi", "volumeMode: Block")}},
		{name: "a mounted device", manifests: []string{mounts, claim("c", "2Gi", "volumeMode: Block")}, want: "refused: is Block"},
		{name: "a file system as a device", manifests: []string{device, claim("c", "2Gi", "")}, want: "refused: is Filesystem"},
		{name: "a shared disk", manifests: []string{mounts, shared("ebs")}, want: "may fail: ReadWriteMany"},
		{name: "another shared volume", manifests: []string{mounts, shared("disk")}},
	} {
		s, workloads := serve(t, cluster(t, append(c.exports, limits, ebs, diskClass)...), c.manifests...)
		_, notes := s.Admit(workloads[0])
		expect(t, c.name, append(notes, s.Notes(workloads)...), c.want)
	}
}

func TestAnAutoscalerOfAWorkloadOutsideTheManifestsIsADoubt(t *testing.T) {
	const scaler = "{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: s}, spec: {scaleTargetRef: {name: w}}}"
	web := controller(workload.Deployment, "", app)
	s, workloads := serve(t, cluster(t, web), scaler)
	expect(t, "alone", s.Notes(workloads), "may fail: scales Deployment/w")
	s, workloads = serve(t, cluster(t, web), scaler, web)
	expect(t, "together", s.Notes(workloads), "")
}

func TestADeploymentThatItsRolloutScalesDownMayTakeLessRoom(t *testing.T) {
	for _, c := range []struct{ scaleDown, replicas, want string }{
		{"never", "2", ""}, {"onsuccess", "0", ""}, {"onsuccess", "2", "may ease: scales it down"},
	} {
		s, workloads := serve(t, cluster(t), controller(workload.Deployment, "replicas: "+c.replicas, app),
			"{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: r}, spec: {strategy: {canary: {}}, "+
				"workloadRef: {apiVersion: apps/v1, kind: Deployment, name: w, scaleDown: "+c.scaleDown+"}}}")
		expect(t, c.scaleDown+" "+c.replicas, s.Notes(workloads), c.want)
	}
}
