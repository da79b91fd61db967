# yaml-language-server: $schema=../../schema/stumper.v1.schema.json
apiVersion: stumper/v1
kind: Guards
metadata: { name: stop-file }
spec:
  probes:
    # Creating a file named STOP beside this one removes the faults that are on, and pauses the campaign.
    - name: no-stop-file
      type: command
      command: test -e STOP && echo stop || echo go
      comparator: { type: string, criteria: equal, value: go }
      runProperties: { probePollingInterval: 2s, stopOnFailure: true }
