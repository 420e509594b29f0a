package check

import (
	"cmp"
	"fmt"

	"cel.dev/cel-go/cel"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check/expression"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/redact"
)

type assertion struct {
	v1alpha1.Assertion
	target target
}

func (c *checker) checkAssertions() {
	for _, a := range c.assertions {
		objects := c.matching(a.target)
		program, err := expression.Compile(a.Expression)
		if err != nil {
			c.report(finding.ConfigInvalid, a.target.field, "assertion %s: %v", a.Name, err)
			continue
		}
		for _, o := range objects {
			c.assert(a, program, o)
		}
		switch namespace, open := c.unsettled(a.target.kind, a.target.name); {
		case open && (a.target.name == "" || len(objects) == 0):
			c.cannotTell(a.target.field.Place(), fmt.Sprintf("whether assertion %s holds for every %s", a.Name, a.target), a.target.kind, namespace)
		case len(objects) == 0 && a.target.name != "":
			c.report(finding.ObjectMissing, a.target.field, "assertion %s is about %s, which does not exist", a.Name, a.target)
		case len(objects) == 0:
			c.report(finding.AssertionUnused, a.target.field, "assertion %s found no %s to test", a.Name, a.target)
		}
	}
}

// asExported returns an object as an export holds it. So an expression's result
// is the same on a live cluster, and no error can quote a Secret's value.
func asExported(o *manifest.Object) map[string]any {
	content, _ := o.Get().Value().(map[string]any)
	redact.Object(content)
	for _, key := range o.Get("metadata", "annotations").Keys() {
		if kinds.IsBuildKey(key) {
			unstructured.RemoveNestedField(content, "metadata", "annotations", key)
		}
	}
	return content
}

func (c *checker) assert(a assertion, program cel.Program, o *manifest.Object) {
	if o.Is("Secret") && c.secretDecides(a, program, o) {
		return
	}
	result, _, err := program.Eval(map[string]any{"object": asExported(o)})
	if err != nil {
		c.reportFix(finding.AssertionFailed, o.Get().Place(), fmt.Sprintf("assertion %s cannot be evaluated: %v", a.Name, err),
			"guard a field that may be missing with has(), or make the expression cheaper")
	} else if holds, isBool := result.Value().(bool); !isBool {
		c.report(finding.AssertionFailed, o.Get(), "assertion %s gives a %s, and not true or false", a.Name, result.Type().TypeName())
	} else if !holds || o.Is("Secret") { // the Secret's own values gave no result
		c.reportFalse(a, o)
	}
}

func (c *checker) reportFalse(a assertion, o *manifest.Object) {
	c.report(finding.AssertionFailed, o.Get(), "assertion %s: %s", a.Name, cmp.Or(a.Message, "expected "+a.Expression))
}
