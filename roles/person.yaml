duty: Give your own reply.
person: replies
