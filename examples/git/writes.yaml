format: 1
name: A commit to a git repository
seed: 1
trials: 50

topologies: [single, supervisor]
verdict: {baseline: single, minimum_gain: 2%}

server:
  command: [mcp-server-git, --repository, repo/.git]
  tools: [git_status, git_log, git_add, git_commit, git_reset]
  allow_writes: true
  reset: [sh, make-repo.sh]
  env:                       # so that a new commit has the same hash every time
    GIT_AUTHOR_DATE: 1767657600 +0000
    GIT_COMMITTER_DATE: 1767657600 +0000
    GIT_CONFIG_GLOBAL: /dev/null

tasks:
  - id: commit-edit
    goal: Commit the edit that is waiting.
    steps:
      - id: status
        tool: git_status
        arguments: {repo_path: repo}
      - id: staged
        tool: git_add
        arguments:
          repo_path: repo
          files: {$from: "find_all(status, '(\\S+[.]ini)')"}
      - id: committed
        tool: git_commit
        arguments: {repo_path: repo, message: Raise the timeout again}
    expect:
      state:
        - tool: git_log
          arguments: {repo_path: repo, max_count: 2}
          value: find_all(@, '^Message. (.+)')
          equals: [Raise the timeout again, Widen the pool]
        - tool: git_status
          arguments: {repo_path: repo}
          value: contains(@, 'server.ini')
          equals: false
