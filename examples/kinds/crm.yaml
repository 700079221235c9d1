# The actions list_Lead and create_Lead. Put your own connection's name here.
displayName: crm
description: Sales leads in the company's CRM.
connectorSpec:
  name: projects/my-project/locations/us-central1/connections/crm
  actions:
    - entityOperation: {entityId: Lead, operation: LIST}
      outputFields: [Id, Name, Status]
    - entityOperation: {entityId: Lead, operation: CREATE}
      inputFields: [Name, Email]
      outputFields: [Id]
