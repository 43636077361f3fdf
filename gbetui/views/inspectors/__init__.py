"""The pages under the stages. Each is a function from the cursor to lines of spans."""
