//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/internal/testutil"
)

// docsBlock is a fenced block, with the markers that stand directly above it:
//
//	<!-- needs: cluster -->  it is not run, and its krm-harness commands and flags must exist
//	<!-- exit: 1 -->         it must end with this code
//	<!-- output -->          it is what the block before it prints, on stdout and stderr
type docsBlock struct {
	Line           int
	Language, Text string
	Markers        map[string]string
}

type docsPage struct {
	Blocks []docsBlock
	// Prose is every line outside the blocks.
	Prose []string
}

var (
	docsFence  = regexp.MustCompile("^( *)(```+)(\\w*)")
	docsMarker = regexp.MustCompile(`^<!-- *(needs|exit|output):? *(.*?) *-->$`)
)

func docsParse(markdown string) (docsPage, error) {
	var page docsPage
	lines, markers := strings.Split(markdown, "\n"), map[string]string{}
	for i := 0; i < len(lines); i++ {
		fence := docsFence.FindStringSubmatch(lines[i])
		if m := docsMarker.FindStringSubmatch(strings.TrimSpace(lines[i])); m != nil {
			markers[m[1]] = m[2]
			continue
		} else if fence == nil && len(markers) > 0 {
			return page, fmt.Errorf("line %d: a marker must stand directly above a fence", i)
		} else if fence == nil {
			page.Prose = append(page.Prose, lines[i])
			continue
		}
		length := slices.IndexFunc(lines[i+1:], func(line string) bool { return strings.TrimSpace(line) == fence[2] })
		if length < 0 {
			return page, fmt.Errorf("line %d: the fence is never closed", i+1)
		}
		block := docsBlock{Line: i + 1, Language: fence[3], Markers: markers}
		for _, line := range lines[i+1 : i+1+length] {
			block.Text += strings.TrimPrefix(line, fence[1]) + "\n"
		}
		page.Blocks, markers = append(page.Blocks, block), map[string]string{}
		i += length + 1
	}
	return page, nil
}

// docsPages returns the manual by the paths of its pages.
func docsPages(t *testing.T) map[string]docsPage {
	t.Helper()
	pages := map[string]docsPage{}
	for name, content := range readRepository(t) {
		if path.Ext(name) != ".md" || strings.Contains(name, "testdata/") {
			continue
		}
		page, err := docsParse(content)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
		pages[name] = page
	}
	return pages
}

var (
	docsHeading     = regexp.MustCompile(`^#+ +(.*)`)
	docsPunctuation = regexp.MustCompile(`[^\pL\pN _-]`)
	docsCodeSpan    = regexp.MustCompile("`[^`]*`")
	docsLink        = regexp.MustCompile(`\]\(([^)\s#:]*)(?:#([^)\s]*))?\)`)
)

func (p docsPage) hasAnchor(anchor string) bool {
	return slices.ContainsFunc(p.Prose, func(line string) bool {
		m := docsHeading.FindStringSubmatch(line)
		return m != nil && anchor == strings.ReplaceAll(strings.ToLower(docsPunctuation.ReplaceAllString(m[1], "")), " ", "-")
	})
}

func docsBrokenLinks(pages map[string]docsPage) []string {
	var broken []string
	for _, name := range slices.Sorted(maps.Keys(pages)) {
		prose := docsCodeSpan.ReplaceAllString(strings.Join(pages[name].Prose, "\n"), "")
		for _, m := range docsLink.FindAllStringSubmatch(prose, -1) {
			target, anchor := name, m[2]
			if m[1] != "" {
				target = path.Join(path.Dir(name), m[1])
			}
			_, err := os.Stat(testutil.Root(target))
			if page, isPage := pages[target]; err != nil || strings.HasPrefix(target, "..") || (isPage && anchor != "" && !page.hasAnchor(anchor)) {
				broken = append(broken, name+": "+strings.Trim(m[0], "]()"))
			}
		}
	}
	return broken
}

func TestDocsLinksResolve(t *testing.T) {
	for _, link := range docsBrokenLinks(docsPages(t)) {
		t.Errorf("%s leads nowhere", link)
	}
}

func TestDocsBrokenLinksAreFound(t *testing.T) {
	page := docsPage{Prose: []string{"## A `b`, c",
		"[1](#a-b-c) [2](#d) [3](../go.mod) [4](gone.md) [5](https://example.com/x) `[6](x)` [7](../..)"}}
	want := []string{"docs/kpt.md: #d", "docs/kpt.md: gone.md", "docs/kpt.md: ../.."}
	if diff := cmp.Diff(want, docsBrokenLinks(map[string]docsPage{"docs/kpt.md": page})); diff != "" {
		t.Error(diff)
	}
}

// A test runs an example if it names it, to copy it or to build its path.
func TestDocsEveryExampleIsRunByATest(t *testing.T) {
	var tests strings.Builder
	for name, content := range readRepository(t) {
		if strings.HasSuffix(name, "_test.go") {
			tests.WriteString(content)
		}
	}
	for _, page := range docsPages(t) {
		for _, block := range page.Blocks {
			if block.Language == "sh" && block.Markers["needs"] == "" {
				tests.WriteString(block.Text)
			}
		}
	}
	examples, err := os.ReadDir(testutil.Root("examples", "overlays"))
	if err != nil {
		t.Fatal(err)
	}
	for _, example := range examples {
		use := regexp.MustCompile(`(Example\(t, "|"overlays", "|examples/overlays/)` + regexp.QuoteMeta(example.Name()) + `["/\s]`)
		if example.IsDir() && !use.MatchString(tests.String()) {
			t.Errorf("no test runs examples/overlays/%s", example.Name())
		}
	}
}
