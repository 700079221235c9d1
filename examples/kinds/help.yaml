# Searches both stores at once. Put your own data stores' names here.
displayName: help
description: Answers questions about shipping, returns and warranties.
dataStoreSpec:
  dataStoreConnections:
    - dataStoreType: PUBLIC_WEB
      dataStore: projects/my-project/locations/global/collections/default_collection/dataStores/website
    - dataStoreType: UNSTRUCTURED
      documentProcessingMode: CHUNKS
      dataStore: projects/my-project/locations/eu/collections/default_collection/dataStores/manuals
  fallbackPrompt: {}
