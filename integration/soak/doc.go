// Package soak uses every part of snail at once, for as long as asked, while links are cut and processes killed.
//
// Start with TestSoak. It keeps a model of the scene, the files and the render jobs, fails on anything lost, and
// prints what each long-lived process holds. It reads /proc, so it runs on Linux only.
//
//	go test ./integration/soak -v -timeout 0 -length 20m -seed 7
package soak
