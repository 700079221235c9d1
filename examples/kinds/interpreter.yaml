# Its actions are read from the extension on first use. Google has announced the
# shutdown of Vertex AI Extensions, and `toolgw check` warns of that.
displayName: interpreter
description: Writes and runs code to answer a question.
extensionSpec:
  name: projects/my-project/locations/us-central1/extensions/1234567890
