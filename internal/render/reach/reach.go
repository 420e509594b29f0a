// Package reach holds a run's objects to what the table of kinds says they do
// outside it. It takes out, confines, refuses or warns, and knows no add-on by name.
package reach

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Item is an object that will be applied, after its move.
type Item struct {
	*manifest.Object
	// Kept is set if spec.keep names the object, which is then neither refused nor contained.
	Kept bool
	// Entry is the keep or omit entry that would name it.
	Entry string
	// Track records a field before it is edited.
	Track func(*manifest.Field) *manifest.Field
}

// Outcome is what Contain found.
type Outcome struct {
	Findings []finding.Finding
	// Refusal says how the object reaches outside the run, if it does and is not kept.
	Refusal string
}

// Contain edits an item so that it stays inside the run, and reports what that took or cannot do.
func (r *Run) Contain(it Item) Outcome {
	c := containment{run: r, Item: it}
	info := it.Info()
	if it.Namespace() == r.namespace {
		r.follow(it)
	}
	if !info.Listed && !it.Kept {
		c.Refusal = fmt.Sprintf("krm-harness does not know the kind %s, whose controller might act outside the run", kindName(it.Object))
		c.report(finding.KindUnknown, it.Get("kind"), c.Refusal,
			fmt.Sprintf("add %s to spec.omit to leave it out or to spec.keep to allow it, or declare the kind in a KindCatalog", it.Entry))
	}
	if info.Reaches != "" && !r.holdsParent(it.Object, info.Unless) {
		c.refuse(it.Get("kind"), info.Reaches)
	}
	if info.Warns != "" {
		c.report(finding.TouchesOutside, it.Get("kind"), info.Warns, "")
	}
	c.apply(it.Get(), it.Group(), it.Kind())
	for _, pod := range podsOf(it.Object) {
		c.apply(pod, "", "Pod")
	}
	for _, claim := range claimsOf(it.Object) {
		c.apply(claim, "", "PersistentVolumeClaim")
	}
	if !info.Builtin {
		c.applyToPassedMetadata()
	}
	return c.Outcome
}

func kindName(o *manifest.Object) string { return strings.TrimSuffix(o.Kind()+"."+o.Group(), ".") }

// podsOf returns the fields below an object's top that are shaped like a Pod.
func podsOf(o *manifest.Object) []*manifest.Field {
	if o.Info().Builtin {
		if template := o.Template(); template != nil && !o.Is("Pod") {
			return []*manifest.Field{template}
		}
		return nil
	}
	var pods []*manifest.Field
	o.Get().Walk(func(f *manifest.Field) {
		if spec := f.Get("spec"); spec.Get("containers").IsList() || spec.Get("volumes").IsList() {
			pods = append(pods, f)
		}
	})
	return pods
}

// claimsOf returns the fields below an object's top that are shaped like a PersistentVolumeClaim.
func claimsOf(o *manifest.Object) []*manifest.Field {
	if o.Info().Builtin && o.Template() == nil {
		return nil
	}
	return slices.Concat(o.Get().Existing("spec.**.volumeClaimTemplates[]"), o.Get().Existing("spec.**.*olumeClaimTemplate"))
}

type containment struct {
	Item
	Outcome
	run *Run
}

// apply acts on each field below top that an effect of a kind picks.
func (c *containment) apply(top *manifest.Field, group, kind string) {
	if !c.Kept && kinds.IsBuiltin(group, kind) && slices.Contains(watched, kind) {
		c.removeUnknownAnnotations(top, group, kind)
	}
	for _, effect := range c.Kinds.Reach(group, kind).Effects {
		if c.run.holds(top, effect.If) {
			c.act(top, c.pick(top, effect), effect)
		}
	}
}

func (c *containment) act(top *manifest.Field, fields []*manifest.Field, effect v1alpha1.KindEffect) {
	switch {
	case len(fields) == 0:
	case effect.Warns != "":
		c.report(finding.TouchesOutside, fields[0], effect.Warns,
			"unless that is intended, change it in the base, or add "+c.Entry+" to spec.omit")
	case effect.Reaches != "" || c.Kept:
		c.refuse(fields[0], cmp.Or(effect.Reaches, effect.Removes, effect.Confines))
	case effect.Removes != "":
		c.remove(fields, effect.Removes)
	default:
		c.confine(top, fields, effect)
	}
}

func (c *containment) pick(top *manifest.Field, effect v1alpha1.KindEffect) []*manifest.Field {
	if effect.At == v1alpha1.SettingsPath {
		return c.run.pickSettings(top, effect)
	}
	return slices.DeleteFunc(top.Matching(effect.FieldMatch), func(f *manifest.Field) bool {
		return effect.Outside != "" && !c.run.namesOutside(f.Compact(), effect) || f.Key() == "nfs" && isOnlyRead(top, f.Parent())
	})
}

// isOnlyRead reports whether a pod mounts a volume, and each time read-only.
func isOnlyRead(pod, volume *manifest.Field) bool {
	mounts := pod.Select("spec.*ontainers[].volumeMounts[name=" + volume.Get("name").String() + "]")
	return len(mounts) > 0 && !slices.ContainsFunc(mounts, func(mount *manifest.Field) bool { return !mount.Get("readOnly").Bool() })
}

func (c *containment) refuse(at *manifest.Field, why string) {
	if !c.Kept {
		c.Refusal = cmp.Or(c.Refusal, why)
		c.report(finding.ReachesOutside, at, why, fmt.Sprintf("add %s to spec.omit to leave it out, or to spec.keep to allow it", c.Entry))
	} else if c.SignOfPods() != nil {
		// Such an object must be kept for its pods, which says nothing of what else it does.
		c.report(finding.TouchesOutside, at, why, "")
	}
}

func (c *containment) remove(fields []*manifest.Field, why string) {
	// Taking an edit back may reorder keys, which must not show in the next record.
	slices.SortFunc(fields, func(a, b *manifest.Field) int { return cmp.Compare(a.Key(), b.Key()) })
	for _, f := range fields {
		c.reportEdit(f, fmt.Sprintf("%s is removed; as written, %s", cmp.Or(f.Key(), "the item"), why))
		if list := f.Parent(); list.IsList() {
			c.Track(list)
			f.Delete()
		} else {
			c.Track(f).Delete()
		}
	}
}

func (c *containment) confine(top *manifest.Field, fields []*manifest.Field, effect v1alpha1.KindEffect) {
	text := strings.ReplaceAll(effect.Set.To, "$NAMESPACE", c.run.namespace)
	node, err := yaml.Parse(text)
	if err != nil {
		c.refuse(fields[0], effect.Confines)
		return
	}
	value, targets := manifest.Top(node.YNode()), fields
	if effect.Set.At != "" {
		targets = top.Select(effect.Set.At)
	}
	for _, target := range targets {
		if !manifest.Equal(target, value) {
			c.reportEdit(fields[0], fmt.Sprintf("%s is now %s; as written, %s", target.Key(), text, effect.Confines))
			c.Track(target).SetNode(value.Node())
		}
	}
}

func (c *containment) reportEdit(at *manifest.Field, message string) {
	rule := finding.ReachContained
	if c.Is("Service") {
		rule = finding.ServiceMadeInternal
	}
	c.report(rule, at, message, fmt.Sprintf("add %s to spec.keep to leave it as it is", c.Entry))
}

// report says each thing once for an object.
func (c *containment) report(rule *finding.Rule, at *manifest.Field, message, fix string) {
	if !slices.ContainsFunc(c.Findings, func(f finding.Finding) bool { return f.Message == message }) {
		c.Findings = append(c.Findings, rule.At(at.Place(), message, fix))
	}
}
