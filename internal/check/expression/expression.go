// Package expression compiles the CEL that users write, with one set of functions and one limit.
package expression

import (
	"fmt"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/ext"
)

// costLimit is the API server's own limit for one CEL expression.
const costLimit = 1_000_000

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.Variable("object", cel.DynType), cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(),
		ext.Sets())
})

// Compile returns the program of an assertion, which is over the variable object.
func Compile(source string) (cel.Program, error) { return build(source, (*cel.Env).Compile) }

func build(source string, read func(*cel.Env, string) (*cel.Ast, *cel.Issues)) (cel.Program, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	tree, issues := read(env, source)
	if problems := issues.Errors(); len(problems) > 0 {
		return nil, fmt.Errorf("%s, at column %d", problems[0].Message, problems[0].Location.Column()+1)
	}
	if result := tree.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("the expression gives a %s", result)
	}
	return env.Program(tree, cel.CostLimit(costLimit))
}

// tests holds the programs of Test, by their source.
var tests sync.Map

// Test evaluates an expression whose variables are an object's top-level fields.
func Test(source string, fields map[string]any) (bool, error) {
	program, known := tests.Load(source)
	if !known {
		parsed, err := build(source, (*cel.Env).Parse)
		if err != nil {
			return false, err
		}
		program, _ = tests.LoadOrStore(source, parsed)
	}
	result, _, err := program.(cel.Program).Eval(fields)
	if err != nil {
		return false, err
	}
	holds, isBool := result.Value().(bool)
	if !isBool {
		return false, fmt.Errorf("it gives a value of type %s, and not true or false", result.Type().TypeName())
	}
	return holds, nil
}
