import java.util.ArrayList;
import java.util.List;

/** A service that leaks: it never forgets a session. */
public class Sessions {
    static final class Session {
        final long[] cart = new long[512];
    }

    static final List<Session> ACTIVE = new ArrayList<>();
    static volatile byte[] reply;

    static void logIn() {
        ACTIVE.add(new Session());
    }

    static void render() {
        reply = new byte[64 * 1024];
    }

    public static void main(String[] arguments) throws InterruptedException {
        while (true) {
            logIn();
            render();
            Thread.sleep(1);
        }
    }
}
