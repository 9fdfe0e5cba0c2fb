"""Share, continue and roll back DeepSeek Harness sessions with Git."""
