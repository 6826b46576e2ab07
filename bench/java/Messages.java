import java.util.Arrays;

/** The Java port of gc/messages.c. */
final class Messages {
    private static final int MESSAGE_SIZE = 1024;
    private static final int BATCH_SIZE = 8;

    private Messages() {
    }

    private static long push(byte[][] ring, long request) {
        long checksum = 0;
        for (int i = 0; i < BATCH_SIZE; i++) {
            int slot = (int) ((request * BATCH_SIZE + i) % ring.length);
            checksum = Job.mix(checksum, Job.sumEnds(ring[slot]));
            ring[slot] = Job.newText(MESSAGE_SIZE, request);
        }
        return checksum;
    }

    static long run(Job job) {
        byte[][] ring = new byte[job.countItems(MESSAGE_SIZE)][];
        Arrays.setAll(ring, slot -> Job.newText(MESSAGE_SIZE, slot));
        return Schedule.runRequests(job, request -> push(ring, request));
    }
}
