"""What every task's metric is made of: figures for each sample, from which any subset can be scored."""
