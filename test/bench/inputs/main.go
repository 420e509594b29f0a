// Command inputs writes what the benchmarks read. The same flags give the same bytes.
//
//	inputs [-seed N] [-format json|yaml] -nodes N -pods N DIR   nodes.FORMAT and pods.FORMAT, as kubectl prints them
//	inputs [-seed N] -format etcd -nodes N -pods N URL          the same, stored in an etcd as an API server stores them
//	inputs -objects N DIR                                       resourcelist.yaml, a function's input
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"iter"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"sigs.k8s.io/yaml"
)

func main() {
	seed, format := flag.Uint64("seed", 1, "seed of the cluster"), flag.String("format", "json", "json, yaml or etcd")
	nodes, pods, objects := flag.Int("nodes", 0, "Nodes to export"), flag.Int("pods", 0, "Pods to export"), flag.Int("objects", 0,
		"items of the ResourceList")
	teams := flag.Bool("teams", false, "give the Pods constraints, budgets and volumes")
	flag.Parse()
	residents := newCluster(*seed+1, *nodes).pods(*pods)
	if *teams {
		residents = newCluster(*seed+1, *nodes).teams(*pods)
	}
	if *format == "etcd" {
		if err := store(flag.Arg(0), defaultAccount, newCluster(*seed, *nodes).allNodes, residents); err != nil {
			log.Fatal(err)
		}
		return
	}
	list := map[string]func(io.Writer, iter.Seq[any]) error{"json": writeJSONList, "yaml": writeYAMLList}[*format]
	if flag.NArg() != 1 || list == nil || (*nodes > 0) == (*objects > 0) {
		log.Fatal("usage: inputs (-nodes N [-pods N] [-seed N] [-format json|yaml] | -objects N) DIR")
	}
	files := map[string]func(io.Writer) error{"resourcelist.yaml": func(w io.Writer) error { return writeResourceList(w, *objects) }}
	if *nodes > 0 {
		files = map[string]func(io.Writer) error{
			"nodes." + *format: func(w io.Writer) error { return list(w, newCluster(*seed, *nodes).allNodes) },
			"pods." + *format:  func(w io.Writer) error { return list(w, residents) },
		}
	}
	for name, write := range files {
		if err := writeFile(filepath.Join(flag.Arg(0), name), write); err != nil {
			log.Fatal(err)
		}
	}
}

func (c *cluster) allNodes(yield func(any) bool) {
	for i := 0; i < c.nodes && yield(c.node(i)); {
		i++
	}
}

// writeFile lets write ignore errors of writing: the buffer keeps the first.
func writeFile(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(file, 1<<20)
	return errors.Join(write(w), w.Flush(), file.Close())
}

func writeJSONList(w io.Writer, objects iter.Seq[any]) error {
	const indent, margin = "    ", "        "
	separator := ""
	fmt.Fprint(w, "{\n    \"apiVersion\": \"v1\",\n    \"items\": [")
	for object := range objects {
		text, err := json.Marshal(object)
		value := jsontext.Value(text)
		if err = errors.Join(err, value.Format(jsontext.ReorderRawObjects(true)),
			value.Indent(jsontext.WithIndent(indent), jsontext.WithIndentPrefix(margin))); err != nil {
			return err
		}
		fmt.Fprintf(w, "%s\n%s%s", separator, margin, value)
		separator = ","
	}
	fmt.Fprint(w, "\n    ],\n    \"kind\": \"List\",\n    \"metadata\": {\n        \"resourceVersion\": \"\"\n    }\n}\n")
	return nil
}

func writeYAMLList(w io.Writer, objects iter.Seq[any]) error {
	fmt.Fprint(w, "apiVersion: v1\nitems:\n")
	for object := range objects {
		text, err := yaml.Marshal(object)
		if err != nil {
			return err
		}
		fmt.Fprint(w, asItem(string(text)))
	}
	fmt.Fprint(w, "kind: List\nmetadata:\n  resourceVersion: \"\"\n")
	return nil
}

func asItem(document string) string {
	return "- " + strings.ReplaceAll(strings.TrimSpace(document), "\n", "\n  ") + "\n"
}
