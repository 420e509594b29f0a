package valid_test

import (
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func problems(t *testing.T, manifests string) (all []string) {
	t.Helper()
	objects, _, err := load.Manifests(t.Context(), []load.Source{{Path: "in.yaml", Reader: strings.NewReader(manifests)}})
	if err != nil {
		t.Fatal(err)
	}
	workloads, findings := admission.Read(objects, nil)
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	server, _ := admission.New(objects, &inventory.Inventory{})
	for _, w := range workloads {
		_, notes := server.Admit(w)
		for _, n := range notes {
			if n.Effect != note.Assumed {
				all = append(all, n.Message)
			}
		}
	}
	return all
}

// The end-to-end tests hold every field to a real server. These are the slips that people make.
func TestASlipIsNamedByItsField(t *testing.T) {
	sound := testutil.Read(t, "testdata/workloads.yaml")
	if got := problems(t, sound); got != nil {
		t.Fatalf("with no slip, got %q", got)
	}
	for _, c := range []struct{ right, wrong, field string }{
		{"image: registry.example/app:1", `image: "registry.example/app:1\n"`, "containers[0].image has white space"},
		{"{name: http, containerPort", "{name: http-metrics-port, containerPort", "ports[0].name"},
		{"{tcpSocket: {port: 80}}", `{tcpSocket: {port: "80"}}`, "readinessProbe.tcpSocket.port"},
		{"{name: PLAIN, value: text}", "{name: PASSWORD=hunter2}", "env[0].name"},
		{"{name: scratch, mountPath", "{name: scrach, mountPath", "volumeMounts[0].name"},
		{"sleep: {seconds: 5}", "sleep: {seconds: 45}", "preStop.sleep.seconds"},
		{"operator: Equal", "operator: Gt", "tolerations[0].operator needs a feature gate"},
		{"matchLabelKeys: [tier]}", "matchLabelKeys: [app]}", "topologySpreadConstraints[0].matchLabelKeys[0]"},
		{"values: [web]}]}}", `values: ["a, b"]}]}}`, "cannot be read by the scheduler"},
		{"{name: db, namespace", "{name: db.v1, namespace", "metadata.name has a dot"},
		{"serviceName: db", "serviceName: db.default", "spec.serviceName"},
		{"{name: data}, spec: {accessModes: [ReadWriteOnce], ", "{name: data}, spec: {", "volumeClaimTemplates[0].spec.accessModes"},
		{"restartPolicy: OnFailure, ", "", "restartPolicy must be Never or OnFailure"},
		{"*/5 1-3", "0 */5 1-3", "spec.schedule"},
		{"*/5 1-3", "*/5 22-3", "spec.schedule"},
	} {
		got := problems(t, strings.Replace(sound, c.right, c.wrong, 1))
		if len(got) != 1 || !strings.Contains(got[0], c.field) || strings.Contains(got[0], "hunter2") {
			t.Errorf("%s: got %q, want one problem with %s", c.wrong, got, c.field)
		}
	}
}
