package actord_test

import (
	"go/ast"
	"go/types"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

// harmless matches the functions that may run after a failure: those that
// only make or look at an error, that check a value, or that release something.
var harmless = regexp.MustCompile(`^(New|Errorf|Err|Cause|unavailable|[Cc]heck.*|Close|Wait)$`)

// cmp.Or(first(), second()) reads as if second ran only when first succeeded.
// But Go evaluates every argument. Where all are meant to run, errors.Join says so.
func TestNoStepRunsAfterAFailedOne(t *testing.T) {
	if testing.Short() {
		t.Skip("type-checks the whole module")
	}
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax}, "./...")
	require.NoError(t, err)
	require.Zero(t, packages.PrintErrors(loaded))
	var eager []string
	for _, pkg := range loaded {
		for _, file := range pkg.Syntax {
			for node := range ast.Preorder(file) {
				for _, step := range stepsAfterFirst(pkg.TypesInfo, node) {
					eager = append(eager, pkg.Fset.Position(step.Pos()).String()+": "+types.ExprString(step.Fun))
				}
			}
		}
	}
	assert.Empty(t, eager, "these calls run although an earlier argument is an error; test that error first")
}

// stepsAfterFirst returns the calls that node makes in spite of an earlier error, if node is a cmp.Or of errors.
func stepsAfterFirst(info *types.Info, node ast.Node) (steps []*ast.CallExpr) {
	call, ok := node.(*ast.CallExpr)
	if !ok || len(call.Args) < 2 || !types.Identical(info.TypeOf(call), types.Universe.Lookup("error").Type()) {
		return nil
	}
	if f := typeutil.StaticCallee(info, call); f == nil || f.FullName() != "cmp.Or" {
		return nil
	}
	for _, argument := range call.Args[1:] {
		step, ok := ast.Unparen(argument).(*ast.CallExpr)
		if !ok || info.Types[step.Fun].IsType() {
			continue
		}
		if callee := typeutil.Callee(info, step); callee == nil || !harmless.MatchString(callee.Name()) {
			steps = append(steps, step)
		}
	}
	return steps
}
