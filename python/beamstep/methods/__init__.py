"""The methods: each is a frozen specification, and the public function that runs it."""
