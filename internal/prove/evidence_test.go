package prove

import (
	"context"
	"fmt"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission"
)

func service(name, spec string) string { return object("v1", "Service", name, "spec: {"+spec+"}") }

func exposed(name string, port int) string {
	return service(name, fmt.Sprintf("type: NodePort, ports: [{port: 80, nodePort: %d}]", port))
}

func TestAServiceCannotHaveWhatAnotherHas(t *testing.T) {
	web, cluster := deployment("web", "1", "", ""), nodes(1, "2")
	const fits, refused, unknown = "web=fits", "svc=does-not-fit web=fits", "svc=unknown web=fits"
	runEachCase(t, "install", []verdictCase{
		{"a free node port", cluster + exposed("other", 30001), web + exposed("svc", 30002), fits, ""},
		{"a taken one", cluster + exposed("other", 30001), web + exposed("svc", 30001), refused, "default/other has the nodePort 30001"},
		{"its own", cluster + exposed("svc", 30001), web + exposed("svc", 30001), fits, ""},
		{"that of a health check", cluster + service("other", "type: LoadBalancer, healthCheckNodePort: 30001"), web + exposed("svc", 30001),
			refused, "30001"},
		{"for a health check", cluster + exposed("other", 30001), web + service("svc", "type: LoadBalancer, healthCheckNodePort: 30001"),
			refused, "30001"},
		{"twice among the manifests", cluster, web + exposed("other", 30001) + exposed("svc", 30001), refused, "of the manifests"},
		{"one that the manifests free", cluster + exposed("other", 30001), web + exposed("svc", 30001) + exposed("other", 30002), unknown,
			"change Service default/other first"},
		{"outside the usual range", cluster, web + exposed("svc", 8080), unknown, "30000-32767"},
		{"which another Service shows to be wider", cluster + exposed("other", 80), web + exposed("svc", 8080), fits, ""},
		{"where no Service is shown", cluster, web + exposed("svc", 30001), fits, "no other Service has the nodePort 30001"},
		{"on a ClusterIP Service", cluster, web + service("svc", "ports: [{port: 80, nodePort: 30001}]"), refused, "type: NodePort"},
		{"for TCP and UDP", cluster, web + service("svc", "type: NodePort, ports: [{name: a, port: 53, nodePort: 30053}, "+
			"{name: b, port: 53, nodePort: 30053, protocol: UDP}]"), fits, ""},
		{"a port twice", cluster, web + service("svc", "ports: [{name: a, port: 53}, {name: b, port: 53}]"), refused, "port 53 (TCP)"},
		{"a taken address", cluster + service("other", "clusterIP: 192.0.2.1"), web + service("svc", "clusterIPs: [192.0.2.1]"), refused,
			"clusterIP 192.0.2.1"},
		{"of the second family", cluster + service("other", "clusterIP: 192.0.2.1, clusterIPs: [192.0.2.1, '2001:db8::1']"),
			web + service("svc", "clusterIP: '2001:db8::1'"), refused, "2001:db8::1"},
	})
}

func resizer(target, mode string) string {
	return object("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "vpa", "spec: {targetRef: {"+target+"}, updatePolicy: {"+mode+"}}")
}

func TestAVerticalAutoscalerOfTheClusterIsADoubt(t *testing.T) {
	const target = "kind: Deployment, name: web"
	web, cluster := deployment("web", "1", "", ""), nodes(1, "4")
	runEachCase(t, "install", []verdictCase{
		{"of the workload", cluster + resizer(target, ""), web, "web=unknown", "VerticalPodAutoscaler vpa"},
		{"of a Job", cluster + resizer("kind: Job, name: web", "updateMode: Initial"), job("web", "1", ""), "web=unknown", "vpa"},
		{"of another", cluster + resizer("kind: StatefulSet, name: web", ""), web, "web=fits", ""},
		{"that only recommends", cluster + resizer(target, "updateMode: 'Off'"), web, "web=fits", ""},
		{"that the manifests turn off", cluster + resizer(target, ""), web + resizer(target, "updateMode: 'Off'"), "web=fits", ""},
	})

	running := nodes(2, "1") + resident("web-1", "n1", "1",
		"labels: {pod-template-hash: a}, ownerReferences: [{kind: ReplicaSet, name: web-a, controller: true}]", "")
	for exports, want := range map[string]v1alpha1.Fit{running: v1alpha1.Fits, running + resizer(target, ""): v1alpha1.FitUnknown} {
		if proof, findings := Running(readInventory(t, source(exports)), Options{}, nil); proof.Scenarios.Drain.Verdict != want {
			t.Errorf("the drain of a running cluster is %s, want %s: %v", proof.Scenarios.Drain.Verdict, want, findings)
		}
	}
}

func TestACustomKindMustBeServed(t *testing.T) {
	cluster := nodes(1, "2") + object(v1alpha1.APIVersion, v1alpha1.KindDiscovery, "server",
		"kinds: [{group: example.com, kind: Widget, namespaced: true, versions: v2 v3}]")
	web, crd := deployment("web", "1", "", ""), object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com",
		"spec: {group: example.com, names: {kind: Widget}, versions: [{name: v1, served: true}, {name: v2, served: false}]}")
	widget := func(version string) string { return object("example.com/"+version, "Widget", "it", "") }
	runEachCase(t, "install", []verdictCase{
		{"in a served version", cluster, web + widget("v3"), "web=fits", ""},
		{"in a removed one", cluster, web + widget("v1"), "it=does-not-fit web=fits", "set apiVersion: example.com/v2"},
		{"which the manifests' own CRD brings back", cluster, web + crd + widget("v1"), "web=fits", ""},
		{"in one that it takes away", cluster, web + crd + widget("v2"), "it=does-not-fit web=fits", "not in v2"},
		{"with no CRD anywhere", cluster, web + object("example.com/v1", "Gadget", "it", ""), "it=unknown web=fits", "Gadget.example.com"},
		{"on an inventory that lists no kinds", nodes(1, "2"), web + widget("v1"), "web=fits", ""},
	})
}

func TestAPolicyMayJudgeCreatesAndUpdatesDifferently(t *testing.T) {
	const denial = "ValidatingAdmissionPolicy 'p' with binding 'p' denied request: no"
	settings := object("v1", "ConfigMap", "it", "")
	remade := hook(settings, "helm.sh/hook: pre-upgrade")
	for _, c := range []struct {
		name, manifest         string
		create, update, exists bool
		install, upgrade       v1alpha1.Fit
	}{
		{"only updates", settings, false, true, true, v1alpha1.Fits, v1alpha1.DoesNotFit},
		{"both", settings, true, true, true, v1alpha1.DoesNotFit, v1alpha1.DoesNotFit},
		{"a new object", settings, true, false, false, v1alpha1.DoesNotFit, v1alpha1.DoesNotFit},
		{"the update of a hook, which is made anew", remade, false, true, true, v1alpha1.Fits, v1alpha1.Fits},
		{"its create", remade, true, false, true, v1alpha1.DoesNotFit, v1alpha1.DoesNotFit},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := func(_ context.Context, writes []v1alpha1.DryRun) error {
				for i, w := range writes {
					switch updates := c.exists && !w.Create; {
					case w.Resource.Kind != "ConfigMap":
						writes[i].Stored = w.Object
					case updates && c.update || !updates && c.create:
						writes[i].Refusal = denial
					case w.Create:
						writes[i].Existed, writes[i].Skipped = true, "already exists"
					default:
						writes[i].Existed, writes[i].Stored = c.exists, w.Object
					}
				}
				return nil
			}
			objects := readManifests(t, source(deployment("web", "1", "", "")+c.manifest))
			inv, err := admission.WithDryRuns(t.Context(), readInventory(t, source(nodes(1, "2"))), objects, "", server)
			if err != nil {
				t.Fatal(err)
			}
			proof, findings := Prove(inv, objects, Options{Scenarios: []string{"install", "upgrade"}})
			if s := proof.Scenarios; s.Install.Verdict != c.install || s.Upgrade.Verdict != c.upgrade {
				t.Errorf("got %s and %s, want %s and %s: %v", s.Install.Verdict, s.Upgrade.Verdict, c.install, c.upgrade, findings)
			}
		})
	}
}
