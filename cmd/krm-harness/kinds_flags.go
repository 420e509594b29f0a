package main

import "github.com/spf13/cobra"

// kindsFlag adds --kinds to a command.
func kindsFlag(cmd *cobra.Command, paths *[]string) {
	cmd.Flags().StringArrayVar(paths, "kinds", nil, "a KindCatalog `FILE` that says what your own kinds do (repeatable)")
}
