package node

// Format is that of the node's database.
var Format = format
