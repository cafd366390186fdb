"""The pages. Each turns a form into a call of the library, and shows what comes back."""
