//go:build unix

package main

import (
	"fmt"
	"time"
)

// Long runs vary little, and short ones much.
const fewRounds, someRounds, manyRounds = 3, 5, 21

func python(dir string) command {
	return run("python3", "-c", "import json, sys\nfor path in sys.argv[1:]: json.load(open(path))", dir+"/nodes.json", dir+"/pods.json")
}

func (b *bench) prove(dir string) command {
	return run("krm-harness", "prove", "--inventory", dir, b.application)
}

func inventory(dir string) command { return run("krm-harness", "inventory", dir) }

func check(dir string) command {
	return run("krm-harness", "check", "--state", dir, "--namespace", "tenant-7", "--complete")
}

func (b *bench) exports() error {
	small, err := b.cluster(500, "json")
	if err != nil {
		return err
	}
	large, err := b.cluster(5000, "json")
	if err != nil {
		return err
	}
	tenth, err := medians(someRounds, b.prove(small), inventory(small), check(small), python(small))
	if err != nil {
		return err
	}
	whole, err := medians(fewRounds, b.prove(large), inventory(large), check(large), python(large),
		run("wc", "-l", large+"/nodes.json", large+"/pods.json"))
	if err != nil {
		return err
	}
	const peer = "Python's `json.load`"
	names := []string{"`prove`", "`inventory`", "`check` of one namespace"}
	comparison{"`prove`, 500 nodes", peer, tenth[0], tenth[3]}.faster(4, 80)
	for i, name := range names {
		comparison{name + ", 5,000 nodes", peer, whole[i], whole[3]}.faster(6, 250)
	}
	comparison{"`prove`, 5,000 nodes", "`wc -l`", whole[0], whole[4]}.print(fmt.Sprintf("%.1fx the time", whole[4].speedOver(whole[0])),
		"none", true)
	for i, name := range names {
		comparison{name + ", 5,000 nodes", "500 nodes", whole[i], tenth[i]}.scales()
	}
	return nil
}

func (b *bench) render() error {
	nodes, err := b.cluster(3, "json")
	if err != nil {
		return err
	}
	for _, patch := range []struct{ name, text string }{{"strategic merge", mergePatch}, {"JSON", jsonPatch}} {
		dir, err := b.overlay(patch.name, plainKustomization+patch.text, "")
		if err != nil {
			return err
		}
		costs, err := medians(manyRounds,
			run("krm-harness", "render", "--config", dir+"/qualification.yaml", "--inventory", nodes, b.application), run("kustomize", "build", dir))
		if err != nil {
			return err
		}
		comparison{"`render` of " + b.applicationName + ", with its proof", "`kustomize build`, a " + patch.name + " patch", costs[0],
			costs[1]}.faster(3, 0)
	}
	return nil
}

func (b *bench) kustomize() error {
	for _, route := range []struct{ name, kustomization, spec string }{
		{"`inventoryFiles`", functionKustomization, "inventoryFiles: [inventory.yaml]"},
		{"`configMapGenerator`, gzipped", functionKustomization + fmt.Sprintf(carrier, "inventory.yaml.gz"), ""},
		{"`configMapGenerator`, plain", functionKustomization + fmt.Sprintf(carrier, "inventory.yaml"), ""},
	} {
		var builds []command
		for _, nodes := range []int{5000, 3} {
			dir, err := b.overlay(fmt.Sprint(route.name, nodes), route.kustomization, route.spec)
			if err == nil {
				err = b.reduce(nodes, dir+"/inventory.yaml")
			}
			if err != nil {
				return err
			}
			builds = append(builds, run("kustomize", "build", "--enable-alpha-plugins", "--enable-exec", dir))
		}
		costs, err := medians(someRounds, builds...)
		if err != nil {
			return err
		}
		more := costs[0].time - costs[1].time
		comparison{"`kustomize build`, an Inventory of 5,000 nodes by " + route.name, "3 nodes", costs[0], costs[1]}.
			print(fmt.Sprintf("%.2f s more", more.Seconds()), "2 s", more <= 2*time.Second)
	}
	return nil
}

func (b *bench) function() error {
	small, err := b.generate("-objects", "1000")
	if err != nil {
		return err
	}
	large, err := b.generate("-objects", "10000")
	if err != nil {
		return err
	}
	const file = "/resourcelist.yaml"
	costs, err := medians(someRounds, run("krm-harness").reading(large+file), run("kyaml").reading(large+file),
		run("krm-harness").reading(small+file))
	if err != nil {
		return err
	}
	const work = "The function rendering 10,000 objects"
	comparison{work, "kyaml passing them through", costs[0], costs[1]}.faster(1, costs[1].memory/2)
	comparison{work, "1,000 objects", costs[0], costs[2]}.scales()
	return nil
}

func (b *bench) yaml() error {
	dir, err := b.cluster(500, "yaml")
	if err != nil {
		return err
	}
	costs, err := medians(fewRounds, b.prove(dir), run("kyaml", dir+"/nodes.yaml", dir+"/pods.yaml"))
	if err != nil {
		return err
	}
	comparison{"`prove`, 500 nodes as YAML", "kyaml's reader", costs[0], costs[1]}.faster(1, 100)
	return nil
}
